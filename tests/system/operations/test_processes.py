"""What a container runtime expects of a server: secrets from files, logs, and a clean end."""

import json
import os
import socket
import subprocess
import sys
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import httpx
import psutil
import pytest

from central_server.settings import CentralSettings
from graphium import Client
from graphium.errors import InvalidInput
from graphium.store.files import open_files
from graphium.util.paths import secret_from_file
from satellite_server.settings import SatelliteSettings
from tests.support.backends import bucket
from tests.support.servers import ADMIN, clean_environment, eventually
from tests.system.operations.puppet import Puppet

SECRETS = [
    (settings, name)
    for settings in (CentralSettings, SatelliteSettings)
    for name, field in settings.model_fields.items()
    if "SecretStr" in str(field.annotation)
]


@pytest.mark.parametrize(("settings", "name"), SECRETS)
def test_every_secret_setting_can_come_from_a_file(settings, name, tmp_path, monkeypatch):
    secret = "postgresql://me:pässword@127.0.0.1:1/maps"
    (tmp_path / "secret").write_bytes(f"{secret}\r\n".encode())
    monkeypatch.setenv(f"GRAPHIUM_{name.upper()}_FILE", str(tmp_path / "secret"))
    assert getattr(settings(data=tmp_path, name="a"), name).get_secret_value() == secret


@pytest.mark.parametrize(
    ("content", "variable", "cause"),
    [(b"\n", "", "is empty"), (b"\xff", "", "not UTF-8"), (b"one", "another", "not both")],
)
def test_an_unusable_secret_file_is_refused(content, variable, cause, tmp_path, monkeypatch):
    (tmp_path / "secret").write_bytes(content)
    monkeypatch.setenv("KEY_FILE", str(tmp_path / "secret"))
    monkeypatch.setenv("KEY", variable)
    with pytest.raises(InvalidInput, match=cause):
        secret_from_file("KEY")


def test_a_missing_secret_file_stops_the_start_with_one_line(tmp_path):
    run = subprocess.run(
        [sys.executable, "-m", "central_server", "--data", tmp_path, "--port", "0"],
        env=clean_environment() | {"GRAPHIUM_ADMIN_PASSWORD_FILE": "the-password-by-mistake"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 1
    assert run.stderr == (
        "Error: cannot read the file that GRAPHIUM_ADMIN_PASSWORD_FILE names: "
        "No such file or directory\n"
    )


def test_the_keys_for_s3_can_come_from_files(tmp_path, monkeypatch):
    url = bucket()
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        (tmp_path / name).write_text(os.environ[name] + "\n")
        monkeypatch.setenv(f"{name}_FILE", str(tmp_path / name))
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", os.environ["AWS_ENDPOINT_URL"])  # were they unused
    (tmp_path / "part").write_text("roads")
    open_files(tmp_path, url).put(tmp_path / "part", "name")


def begin_upload(central):
    """Return the connection of an upload that never ends."""
    connection = socket.create_connection(("127.0.0.1", central.port))
    connection.sendall(
        b"POST /graphium/api/segments/graphs/roads/versions/v1 HTTP/1.1\r\nHost: central\r\n"
        b"Authorization: Basic %s\r\nContent-Type: multipart/form-data; boundary=b\r\n"
        b"Content-Length: 999999\r\n\r\n--b\r\n" % b64encode(":".join(ADMIN).encode())
    )
    eventually(lambda: central.client.status().running_imports)
    return connection


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_ends_long_polls_and_event_streams_without_waiting(site, workers, monkeypatch):
    """Were they waited for, the log would say that the grace had run out."""
    password, temporary = site.folder / "password", site.folder / "tmp"
    password.write_text(ADMIN[1] + "\n")
    temporary.mkdir()
    options = {"admin_password": None, "admin_password_file": password, "workers": workers}
    central = site.server("central", "central", log_format="JSON", log_level="debug", **options)
    central.environment = {"TMPDIR": str(temporary)}
    central.start()
    monkeypatch.setenv("GRAPHIUM_PASSWORD_FILE", str(password))
    with Client(central.url) as client:
        assert client.status().role == "central"
    assert httpx.get(f"http://127.0.0.1:{central.port}/ready", trust_env=False).is_success

    puppet, children = Puppet(central.http, "roads"), central.children()
    puppet.sync()
    with ThreadPoolExecutor() as threads, central.http.stream("GET", "events?x=hidden") as events:
        poll = threads.submit(puppet.sync, wait=25, ready=["v1"])
        eventually(lambda: central.client.fleet("roads").groups[0].members[0].ready)
        central.stop()
        assert events.read().startswith(b"event: ready")  # a stream that was cut would raise
    assert (poll.result().status_code, poll.result().headers["Retry-After"]) == (503, "1")
    assert central.process.returncode == 0
    assert not psutil.wait_procs(children, timeout=30)[1]
    assert not list(temporary.iterdir())

    lines = [json.loads(line) for line in central.log.read_text().splitlines()]
    assert {line["level"] for line in lines} == {"DEBUG", "INFO"}
    assert all(datetime.fromisoformat(line["time"]).tzinfo for line in lines)
    assert lines[-1]["message"] == "Stopped"
    request = {"account": "admin", "method": "GET", "path": "/graphium/api/events", "status": 200}
    assert any(request.items() <= line.items() for line in lines)
    assert "hidden" not in central.log.read_text()


def test_sigterm_gives_up_on_a_stalled_upload(site):
    central = site.central()
    with begin_upload(central):
        central.stop()
    assert central.process.returncode == 0
    central.start()
    assert central.client.status().running_imports == 0
    assert not list((central.data / "work").iterdir())
