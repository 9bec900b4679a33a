"""The Python examples of the manual run as they are written.

The blocks of one page are one script. It runs in a folder with the files of `inputs`, against the
central of `server`. A `text` block that is introduced by "prints:" must be part of its output.
"""

import gzip
import json
import re
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest

from graphium import convert, read
from tests.support.needs import ROOT, real_data
from tests.support.servers import ADMIN, clean_environment, graphium

FILES = {
    "messages.csv": """\
        src,dst,time
        1,2,2004-05-30
        2,9,2004-05-31
        9,3,2004-05-31
        4,5,2004-06-02
        """,
    "trips.csv": """\
        id,began,origin,goal,fare
        1,2026-03-01,airport,station,40
        2,2026-03-02,airport,station,9.5
        3,2026-03-03,station,harbour,12
        """,
    "updates.stream": """\
        4 4
        0 0 1
        0 1 2
        0 2 3
        1 1 2
        """,
}
FILMS = b"""\
<en.tom_hanks> <type.object.name> "Tom Hanks"@en .
<m.06pj8> <type.object.name> "Steven Spielberg"@en .
"""


def blocks(page, language, after=""):
    """Return the code blocks of a page, those within a list too."""
    pattern = rf"(?ms){after}^( *)```{language}\n(.*?)^\1```"
    return [dedent(code) for _, code in re.findall(pattern, page.read_text())]


PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if blocks(page, "python")
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with the files that the examples name."""
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copy(real_data("osm/series/andorra-2021-04-14.osm.pbf"), folder / "january.osm.pbf")
    for name in ["february.osm.pbf", "andorra.osm.pbf"]:
        shutil.copy(real_data("osm/extracts/andorra-2021-10-28.osm.pbf"), folder / name)
    convert([folder / "andorra.osm.pbf"], folder / "andorra.parquet")
    for name, text in FILES.items():
        (folder / name).write_text(dedent(text))
    (folder / "films.rdf.gz").write_bytes(gzip.compress(FILMS))
    ids = read(folder / "january.osm.pbf")["id"].to_pylist()[::500]
    (folder / "speeds.csv").write_text("segmentId,speed\n" + "".join(f"{id},30\n" for id in ids))
    return folder


@pytest.fixture(scope="module")
def server(shared_site, inputs):
    """A central for all pages. One that imports a version does so under a graph name of its own."""
    central = shared_site.central()
    central.client.import_version(inputs / "january.osm.pbf", "osm", "2026-11")
    central.client.import_version(inputs / "andorra.parquet", "osm", "2026-12")
    central.client.activate("osm", "2026-12")
    central.client.import_version(real_data("osm/extracts/malta-2016-11-09.osm.pbf"), "malta", "v1")
    central.client.activate("malta", "v1")
    central.client.import_version(inputs / "films.rdf.gz", "films", "v1")
    central.client.activate("films", "v1")
    return central


@pytest.fixture
def folder(server, inputs, tmp_path):
    """The folder of one page. The layers that its examples write are gone for the next page."""
    folder = shutil.copytree(inputs, tmp_path / "examples")
    (folder / "graphium-data").symlink_to(server.data)
    yield folder
    for layer in server.client.layers("osm"):
        server.client.delete_layer("osm", layer.name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_of_a_page(page, server, folder):
    code = "\n".join(blocks(page, "python"))
    code = re.sub(r"(localhost|127\.0\.0\.1):8080", f"127.0.0.1:{server.port}", code)
    (folder / "example.py").write_text(code.replace('("reader", "PASSWORD")', repr(ADMIN)))
    settings = {
        "GRAPHIUM_URL": server.url,
        "GRAPHIUM_USER": ADMIN[0],
        "GRAPHIUM_PASSWORD": ADMIN[1],
    }
    done = subprocess.run(
        [sys.executable, "example.py"],
        cwd=folder,
        env=clean_environment() | settings,
        capture_output=True,
        text=True,
        timeout=180,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    for output in blocks(page, "text", after=r"prints:\n\n"):
        assert output in done.stdout


def test_trips_py_counts_every_trip_and_takes_a_view_without_edges(tmp_path, monkeypatch):
    page = ROOT / "docs/guides/history.md"
    (code,) = (code for code in blocks(page, "python") if code.startswith("# trips.py"))
    (command,) = (command for command in blocks(page, "sh") if "trips.py" in command)
    arguments = command.replace("\\\n", "").split()[1:]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trips.py").write_text(code)
    # The dearest trip is followed by a cheaper one between the same places.
    (tmp_path / "trips.csv").write_text(dedent(FILES["trips.csv"]))

    def answers():
        done = graphium(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return [
            (each["total"], each["highest"]) for each in map(json.loads, done.stdout.splitlines())
        ]

    assert answers() == [(1, 40), (2, 40), (3, 40)]

    # The parser adds no vertex without an edge, so the analyser gets such a view from other events.
    (tmp_path / "trips.csv").write_text("op,time,src\nadd_vertex,2026-03-01,airport\n")
    arguments.remove("--parser")
    arguments.remove("trips.py:events")
    assert answers() == [(0, None)]
