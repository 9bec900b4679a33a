"""The wheel's list of packages, which is kept by hand because `migrations/` moves in it."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_lists_every_folder_of_source():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = {
        ".".join(path.parent.relative_to(ROOT).parts)
        for top in ("graphium", "central_server", "satellite_server")
        for path in (ROOT / top).rglob("*.py")
    }
    assert set(settings["packages"]) == folders | {
        "graphium.migrations",
        "graphium.migrations.versions",
    }
