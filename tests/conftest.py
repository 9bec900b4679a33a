import os
import secrets
from pathlib import Path

import psycopg
import pytest
from hypothesis import settings

from tests.support import needs
from tests.support.backends import BACKENDS, database, options_for
from tests.support.mirror import serving
from tests.support.needs import lacking
from tests.support.servers import checked_site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=10)
settings.load_profile("seeded")
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or each process that a test starts spins up idle threads

# These files have few tests and take long. Started last, each would leave the other cores idle.
LONGEST = ("test_fuzzing", "layers/test_fleet", "test_large_graph", "test_chaos", "tutorial")
SYSTEM = Path(__file__).with_name("system")


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="leave out tests/system, slow tests, Dask, real data, PostgreSQL and S3, "
        "and try fewer random examples",
    )


def pytest_configure(config):
    if config.getoption("quick"):
        needs.quick = True
        settings.load_profile("quick")


def pytest_ignore_collect(collection_path):
    return True if needs.quick and collection_path == SYSTEM else None


def pytest_collection_modifyitems(config, items):
    """Start with the longest files, then those that start servers, and end with the quick ones."""
    if needs.quick:
        config.hook.pytest_deselected(items=[item for item in items if _is_slow(item)])
        items[:] = [item for item in items if not _is_slow(item)]
    items.sort(
        key=lambda item: (
            not any(name in item.path.as_posix() for name in LONGEST),
            SYSTEM not in item.path.parents,
        )
    )


def _is_slow(item):
    return item.get_closest_marker("slow") or {"scheduler", "own_scheduler"} & {*item.fixturenames}


@pytest.fixture(scope="module")
def site_class():
    """Servers run in this process, except in tests/system."""
    from tests.support.in_process import ThreadSite

    return ThreadSite


@pytest.fixture
def site(site_class, tmp_path):
    """Servers for one test."""
    with checked_site(tmp_path, site_class) as site:
        yield site


@pytest.fixture(scope="module")
def shared_site(site_class, tmp_path_factory):
    """Servers for all tests of a file."""
    with checked_site(tmp_path_factory.mktemp("site"), site_class) as site:
        yield site


@pytest.fixture(scope="module", params=BACKENDS)
def central(request, site_class, tmp_path_factory):
    """A central for all tests of a file, once on each catalog."""
    with (
        options_for(request.param) as options,
        checked_site(tmp_path_factory.mktemp("site"), site_class) as site,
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


@pytest.fixture(scope="session")
def postgis():
    """The URL of a database with pgRouting. Tests keep apart by the `graph` fixture's name."""
    with database() as url:
        with psycopg.connect(url) as connection:
            try:
                connection.execute("CREATE EXTENSION pgrouting CASCADE")
            except psycopg.errors.FeatureNotSupported:
                lacking("PostGIS and pgRouting on the PostgreSQL server")
        yield url


@pytest.fixture
def mirror(tmp_path):
    with serving(tmp_path / "mirror") as mirror:
        yield mirror


def two_workers():
    """Real processes on loopback. A nanny replaces one that is killed."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=2, threads_per_worker=1, **options)


@pytest.fixture(scope="module")
def scheduler():
    """The address of a Dask cluster for all tests of a file."""
    with two_workers() as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def own_scheduler():
    """For a test that kills workers, since no other could tell when they are back."""
    with two_workers() as cluster:
        yield cluster.scheduler_address
