"""Input past each stated limit is refused, by a central whose processes have little memory."""

import bz2
import gzip
import io
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from graphium import errors
from graphium.web.authentication import FAILURES_PER_ADDRESS
from tests.support.needs import program

MEMORY_CAP = 1 << 30
"""On each process's private memory. Every bomb below is larger."""
MAX_UPLOAD_BYTES = 40_000_000
GRAPH = "roads"
MEGABYTE = b" " * 2**20


@pytest.fixture(scope="module")
def central(shared_site, towns):
    capped = [program("prlimit"), f"--data={MEMORY_CAP}", sys.executable, "-m", "central_server"]
    central = shared_site.central(max_upload="40MB", command=capped)
    central.client.import_version(towns["v1"], GRAPH, "v1")
    central.client.activate(GRAPH, "v1")
    return central


@pytest.fixture(autouse=True)
def stays_small_and_serving(central):
    yield
    assert central.current(GRAPH) == "v1"
    assert [each.version for each in central.client.versions(GRAPH)] == ["v1"]
    assert psutil.Process(central.process.pid).memory_info().rss < MEMORY_CAP / 2
    assert not list(central.data.glob("work/*"))


def upload(central, **request):
    return central.http.post(f"segments/graphs/{GRAPH}/versions/v2", **request)


def test_an_upload_past_the_limit(central):
    declared = upload(central, files={"file": ("big.osm", bytes(MAX_UPLOAD_BYTES))})
    assert (declared.status_code, "--max-upload" in declared.text) == (413, True)

    def without_length():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="big.osm"\r\n\r\n'
        yield from [MEGABYTE] * 50

    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert upload(central, content=without_length(), headers=headers).status_code == 413
    assert upload(central, files={"bounds": (None, MEGABYTE * 17)}).status_code == 413
    assert upload(central, files=[("file", ("a.osm", b""))] * 1001).status_code == 413


def zip_bomb():
    content = io.BytesIO()
    archive = zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("graph.json", "w") as entry:
        entry.write(b'{"graphVersionMetadata":')
        for _ in range(1100):
            entry.write(MEGABYTE)
    return content.getvalue()


def osm_bomb(compress):
    return compress(b'<osm version="0.6"><node id="1" user="') + compress(MEGABYTE) * 4000


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("bomb.zip", zip_bomb),
        ("bomb.osm.gz", lambda: osm_bomb(gzip.compress)),
        ("bomb.osm.bz2", lambda: osm_bomb(bz2.compress)),
        ("deep.json", lambda: b'{"graphVersionMetadata":' + b"[" * 1_000_000),
    ],
    ids=["zip", "gzip", "bzip2", "nesting"],
)
def test_a_bomb(central, name, make):
    reply = upload(central, files={"file": (name, make())})
    assert reply.status_code in (400, 413), reply.text
    assert name in reply.json()["message"]


@pytest.mark.parametrize(
    "where",
    ["(" * 100_000, "NOT " * 900 + "frc = 1", " OR ".join(["frc = 1"] * 500_000)],
    ids=["brackets", "nesting", "length"],
)
def test_a_filter_past_the_limits(central, where):
    with pytest.raises(errors.InvalidInput, match="filter"):
        central.client.create_view("view", GRAPH, where=where)


def test_a_json_body_past_the_limits(central):
    headers = {"Content-Type": "application/json"}
    reply = central.http.post("accounts", content=iter([MEGABYTE] * 50), headers=headers)
    assert (reply.status_code, "16 MiB" in reply.json()["message"]) == (413, True)
    assert (
        central.http.post("accounts", content=b"[" * 1_000_000, headers=headers).status_code == 400
    )


def test_an_id_list_past_the_limit(central):
    assert central.read(GRAPH, ids="1," * 15_000).status_code == 413


def test_a_flood_of_wrong_logins(central):
    def guess(number):
        return central.http.get("status", auth=(f"user{number}", "guess")).status_code

    with ThreadPoolExecutor(100) as threads:
        statuses = list(threads.map(guess, range(3 * FAILURES_PER_ADDRESS)))
    assert set(statuses) == {401, 429}
    assert statuses.count(401) <= FAILURES_PER_ADDRESS + 1  # two are checked at a time
