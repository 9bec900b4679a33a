"""Graphium as a user gets it: built from the checkout and installed somewhere else."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pyarrow

from tests.support.needs import ROOT
from tests.support.servers import clean_environment

_SOURCES = ["graphium", "central_server", "satellite_server", "migrations"]
_MADE = ["__pycache__", "maplibre"]


def install_wheel(folder):
    """Return the folder with its commands. It borrows the libraries that the tests run on."""
    source = folder / "source"
    for name in _SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns(*_MADE))
    for name in ["pyproject.toml", "README.md", "LICENSE"]:
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    build = ["wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, source]
    subprocess.run([*pip, *build], check=True)
    shutil.rmtree(source)

    home = folder / "environment"
    venv.create(home, symlinks=True)
    install = ["install", "--no-deps", "--no-index", *folder.glob("*.whl")]
    subprocess.run([*pip, "--python", home / "bin" / "python", *install], check=True)
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(str(Path(pyarrow.__file__).parents[1]))
    return home / "bin"


def shell_blocks(page, ports):
    """Return a page's commands as one script, with each of its ports replaced by a free one."""
    script = "".join(re.findall(r"```sh\n(.*?)```", Path(page).read_text(), re.DOTALL))
    return re.sub(r"\b80\d\d\b", lambda port: str(ports[int(port[0])]), script)


def run_tutorial(page, ports, folder, variables, seconds):
    """Return what a page's commands print. They must succeed, and nothing outlives them."""
    with tempfile.NamedTemporaryFile("w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", shell_blocks(page, ports)],
            cwd=folder,
            env=clean_environment() | variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            shell.wait(seconds)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        printed = Path(output.name).read_text()
    assert shell.returncode == 0, printed
    return printed
