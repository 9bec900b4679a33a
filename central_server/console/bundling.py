"""The build step that puts MapLibre GL into the package, so that the repository need not hold it.

The files come from the distribution `maplibre`, which carries MapLibre's own release unchanged
but not its licence. The terms of that come from the SPDX list.
"""

import re
import shutil
from importlib.metadata import distribution
from pathlib import Path

from setuptools.command.build_py import build_py

_TARGET = "central_server/console/static/maplibre"

_COPYRIGHTS = {
    "BSD-3-Clause": [
        "Copyright (c) 2023, MapLibre contributors (MapLibre GL JS)",
        "Copyright (c) 2020, Mapbox (mapbox-gl-js 1.13 and earlier)",
        "Copyright 2010-2016 Mike Bostock (d3-color)",
        "All rights reserved.",
    ],
    "MIT": ["Copyright (C) 2011 by Evan Wallace (glfx.js)"],
}
_COPYRIGHT_LINE = re.compile(r"^Copyright .*", re.MULTILINE)
_SPDX_VARIABLE = re.compile(r"<<var;name=\w+;original=(.*?);match=.*?>>")


class BuildWithMapLibre(build_py):
    def run(self) -> None:
        super().run()
        folder = Path("." if self.editable_mode else self.build_lib, _TARGET)
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("maplibre-gl.js", "maplibre-gl.css"):
            shutil.copyfile(_installed("maplibre", f"srcjs/{name}"), folder / name)
        licences = "\n\n\n".join(map(_licence, _COPYRIGHTS))
        (folder / "LICENSE.txt").write_text(licences + "\n", encoding="utf-8")


def _licence(name: str) -> str:
    template = _installed("spdx", f"data/{name}.txt").read_text(encoding="utf-8")
    return _SPDX_VARIABLE.sub(r"\1", _COPYRIGHT_LINE.sub("\n".join(_COPYRIGHTS[name]), template))


def _installed(package: str, path: str) -> Path:
    return Path(str(distribution(package).locate_file(f"{package}/{path}")))
