"""What some tests need from outside the repository.

A test skips, naming what is missing, except in CI, where that is a failure.
"""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("GRAPHIUM_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()

quick = False
"""Whether pytest was given --quick."""


def skip_if_quick(what):
    if quick:
        pytest.skip(f"--quick leaves out {what}")


def lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def real_data(name):
    """Return a file or folder of real data, such as "osm/world-mix.osm.pbf"."""
    skip_if_quick("real data")
    if not (DATA / name).exists():
        lacking("real data in the folder named by GRAPHIUM_TEST_DATA")
    return DATA / name


def program(name):
    """Return the path of an installed program."""
    return shutil.which(name) or lacking(f"the program {name}")
