"""A server's first start."""

import stat

import httpx
import pytest

from tests.support.servers import ADMIN


def test_the_first_start_makes_a_private_password_and_can_open_the_server(site):
    server = site.server("central", "open", admin_password=None, anonymous_role="Reader").start()
    file = server.data / "admin-password"
    password = file.read_text().strip()

    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert stat.S_IMODE(server.data.stat().st_mode) == 0o700
    assert password not in server.log.read_text()
    assert server.http.get("accounts", auth=("admin", password)).status_code == 200
    assert server.http.get("status", auth=ADMIN).status_code == 401
    assert server.http.get("status", auth=None).status_code == 200
    assert server.http.get("accounts", auth=None).status_code == 403
    with pytest.raises(httpx.ConnectError):  # it listens on one loopback address only
        server.http.get(server.url.replace("127.0.0.1", "127.0.0.2") + "/health")
