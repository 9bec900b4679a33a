"""The tutorial as it is written, from an installed wheel, on two months of Andorra."""

import json
import os
import re

from graphium import read
from tests.support.installed import install_wheel, run_tutorial
from tests.support.needs import ROOT, program, real_data
from tests.support.servers import reserve_port


def test_five_satellites_take_a_monthly_update(tmp_path):
    july, august = (
        real_data(f"osm/series/andorra-2016-{month}-01.osm.pbf") for month in ("07", "08")
    )
    program("curl")
    commands, folder = install_wheel(tmp_path), tmp_path / "empty"
    folder.mkdir()
    console = next(commands.parent.glob("lib/*/site-packages/central_server/console/static"))
    assert "MapLibre GL JS" in (console / "maplibre/maplibre-gl.js").read_text()
    licence = (console / "maplibre/LICENSE.txt").read_text()
    assert "MapLibre contributors" in licence
    assert "Neither the name of the copyright holder nor" in licence
    assert (console / "js/map/screen.js").exists()
    holders = {port: reserve_port() for port in range(8080, 8086)}
    ports = {port: holder.getsockname()[1] for port, holder in holders.items()}
    variables = {"JULY": july, "AUGUST": august, "PATH": f"{commands}:{os.defpath}"}
    printed = run_tutorial(ROOT / "tutorial/README.md", ports, folder, variables, 400)
    canary = ["july"] * 3 + ["august"] * 2
    assert re.findall(r"graphium-version: (\w+)", printed) == (
        ["july"] * 10 + ["august"] * 5 + ["july"] * 5 + canary + ["august"] * 5
    )
    (served,) = {path.read_bytes() for path in folder.glob("segments-*.json")}
    assert [each["id"] for each in json.loads(served)["waysegment"]] == read(august)[
        "id"
    ].to_pylist()
    logs = [path.read_text() for path in folder.glob("*.log")]
    assert sum("Took a delta" in log for log in logs) == 5
    assert not any("Traceback" in log for log in logs)
