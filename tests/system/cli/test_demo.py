"""The demo, with the commands that it suggests."""

import subprocess

import httpx
import pytest

from tests.support.needs import program
from tests.support.servers import clean_environment, graphium


def test_the_demo_leaves_a_working_fleet_until_it_is_stopped(tmp_path):
    program("curl")
    folder = tmp_path / "my demo"
    try:
        demo = graphium("demo", "--folder", folder)
        assert demo.returncode == 0, demo.stderr
        password = (folder / "env").read_text().partition("GRAPHIUM_PASSWORD=")[2].split()[0]
        console = httpx.get(demo.stdout.split()[-1], auth=("admin", password), trust_env=False)
        assert "<title>Graphium</title>" in console.text
        suggested = [line for line in demo.stdout.splitlines() if line.startswith("  ")]
        tried = subprocess.run(
            ["bash", "-ec", "\n".join(suggested)],
            cwd=tmp_path,
            env=clean_environment(),
            capture_output=True,
            text=True,
            check=False,
        )
    finally:
        graphium("demo", "--folder", folder, "--stop")

    assert tried.returncode == 0, tried.stderr
    for expected in ['"version":"february"', "demo@january is current again", "Stopped 3 servers"]:
        assert expected in tried.stdout
    url = next(word for word in demo.stdout.split() if word.startswith("http://"))
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{url}/health", trust_env=False)


def test_the_demo_deletes_no_folder_of_the_users(tmp_path):
    (tmp_path / "thesis.txt").write_text("precious")
    assert "holds other files" in graphium("demo", "--folder", tmp_path).stderr
    assert (tmp_path / "thesis.txt").exists()
