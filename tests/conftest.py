import os
import secrets
from contextlib import contextmanager

import pytest
from hypothesis import settings

from tests.support.backends import BACKENDS, options_for
from tests.support.servers import ADMIN, SUBSCRIBER, Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or each process that a test starts spins up idle threads

# These files have few tests and take long. Started last, each would leave the other cores idle.
LONGEST = ("test_fuzzing", "layers/test_fleet", "test_large_graph", "test_chaos", "tutorial")


def pytest_collection_modifyitems(items):
    """Start with the longest files, then those that start servers, and end with the quick ones."""
    with_servers = {
        item.path for item in items if {"site", "shared_site", "central"} & {*item.fixturenames}
    }
    items.sort(
        key=lambda item: (
            not any(name in item.path.as_posix() for name in LONGEST),
            item.path not in with_servers,
        )
    )


@contextmanager
def checked_site(folder):
    """Whatever a test does, no server may log a bug or a password."""
    site = Site(folder)
    try:
        yield site
    finally:
        site.close()
    for name, log in site.logs().items():
        assert "Traceback" not in log, f"{name}:\n{log}"
        assert ADMIN[1] not in log, name
        assert SUBSCRIBER[1] not in log, name


@pytest.fixture
def site(tmp_path):
    """Servers for one test."""
    with checked_site(tmp_path) as site:
        yield site


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    """Servers for all tests of a file."""
    with checked_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture(scope="module", params=BACKENDS)
def central(request, tmp_path_factory):
    """A central for all tests of a file, once on each catalog."""
    with (
        options_for(request.param) as options,
        checked_site(tmp_path_factory.mktemp("site")) as site,
    ):
        yield site.central(log_level="debug", **options)


@pytest.fixture
def graph():
    """A name that no other test uses."""
    return f"roads_{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def towns(tmp_path_factory):
    """Four versions of a small graph, as files by the names v1 to v4.

    Each passes the checks before publishing against every other.
    """
    from graphium.conversion import write_graph
    from tests.support.random_graphs import edited, random_graph, stream_of

    folder, table, files = tmp_path_factory.mktemp("towns"), random_graph(2000), {}
    for number in range(1, 5):
        files[f"v{number}"] = folder / f"v{number}.parquet"
        write_graph(stream_of(table), files[f"v{number}"])
        rows = edited(table, seed=10 + number, share=0.002).to_pylist()
        table = table.from_pylist([_as_a_path(row) for row in rows], table.schema)
    return files


def _as_a_path(row):
    """No turn leads into a new road. Were it open to vehicles, those would count as banned."""
    if row["name"] != "New Road":
        return row
    on_foot = {name: min(row[name], 1) for name in ("access_tow", "access_bkw")}
    return row | on_foot | {"connections": []}
