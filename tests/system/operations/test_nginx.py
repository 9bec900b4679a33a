"""The shipped nginx.conf, in front of a real central and satellite.

nginx's default of 60 s for a silent upstream is scaled down to one second here.
"""

import re
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from graphium import Client
from tests.support.needs import program
from tests.support.servers import ROOTS, eventually, reserve_port
from tests.system.operations.puppet import Puppet
from tests.system.operations.shipped import TUTORIAL, adapted, running

GRAPH = "roads"
DEFAULT_TIMEOUT, SLOW = 1, 2.5
CENTRAL, SATELLITES = ROOTS["central"], ROOTS["satellite"]


@pytest.fixture(scope="module")
def secrets(shared_site):
    path = f"{Path(sys.executable).parent}:{Path(program('openssl')).parent}:/bin"
    script = TUTORIAL / "make-secrets.sh"
    subprocess.run([script], cwd=shared_site.folder, env={"PATH": path}, check=True)
    assert (shared_site.folder / "secrets").stat().st_mode & 0o777 == 0o700
    return shared_site.folder / "secrets"


def account(secrets, name):
    return name, (secrets / f"{name}-password").read_text().strip()


@contextmanager
def nginx(folder, secrets, central, satellites, changes=None):
    """Yield a client that is logged in as admin. The upstreams are given by their ports."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    defaults = [f"{kind}_temp_path {folder / kind};" for kind in kinds]
    defaults.append(f"proxy_read_timeout {DEFAULT_TIMEOUT}s;")
    with reserve_port() as holder:
        port = holder.getsockname()[1]
        replacements = {
            "/run/secrets": secrets,
            "/run/nginx.pid": folder / "nginx.pid",
            "listen 8443": f"listen 127.0.0.1:{port}",
            "central:8080": f"127.0.0.1:{central}",
            "satellite-1:8080": f"127.0.0.1:{satellites[0]}",
            "satellite-2:8080": f"127.0.0.1:{satellites[1]}",
            "http {": " ".join(["http {", *defaults]),
        }
        configuration = adapted("nginx.conf", folder, replacements | (changes or {}))
        command = [program("nginx"), "-e", "stderr", "-c", configuration, "-g", "daemon off;"]
        with (
            httpx.Client(
                base_url=f"https://127.0.0.1:{port}",
                auth=account(secrets, "admin"),
                verify=ssl.create_default_context(cafile=secrets / "tls.crt"),
                timeout=600,
                trust_env=False,
            ) as http,
            running(command, folder / "nginx.log", http, f"{CENTRAL}/health"),
        ):
            yield http


@pytest.fixture(scope="module")
def front(shared_site, secrets, towns):
    """Of the two satellites one is down. The other follows the central through nginx."""
    accounts, certificate = secrets / "accounts.json", str(secrets / "tls.crt")
    timeouts = {"check_timeout": 600, "hold_timeout": 600}
    central = shared_site.server("central", "central", accounts_file=accounts, **timeouts)
    satellite = shared_site.server("satellite", "north", accounts_file=accounts)
    down = shared_site.server("satellite", "south")
    satellite.environment = {"SSL_CERT_FILE": certificate}
    for server in [central.launch(), satellite.launch()]:
        server.http.auth = account(secrets, "admin")
        server.wait_until_up()
    with nginx(shared_site.folder, secrets, central.port, [down.port, satellite.port]) as http:
        url = f"{http.base_url}/maps{CENTRAL}"
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SSL_CERT_FILE", certificate)
            patch.setenv("no_proxy", "127.0.0.1")
            client = Client(url, *account(secrets, "admin"))
        user, password = account(secrets, "satellite")
        subscription = {"servername": "central", "groupname": "all", "url": url}
        subscription |= {"user": user, "password": password}
        route = f"{SATELLITES}/graphs/{GRAPH}/subscriptions"
        satellite.http.post(route.removeprefix(SATELLITES), params=subscription).raise_for_status()
        with client:
            client.import_version(towns["v1"], GRAPH, "v1")
            client.activate(GRAPH, "v1")
            yield SimpleNamespace(
                http=http,
                client=client,
                central=central,
                down=down,
                subscribe=lambda http: http.post(route, params=subscription),
            )


@pytest.mark.parametrize("prefix", ["", "/maps"])
def test_reads_find_the_satellite_that_is_up(front, prefix):
    for _ in range(4):
        reply = front.http.get(f"{prefix}{SATELLITES}/segments/graphs/{GRAPH}/versions/v1?ids=1")
        assert (reply.status_code, reply.headers["Graphium-Version"]) == (200, "v1")


@pytest.mark.parametrize("root", [CENTRAL, f"/maps{CENTRAL}", f"/maps{SATELLITES}"])
def test_the_api_docs_stay_under_their_prefix(front, root):
    page = front.http.get(f"{root}/docs", headers={"X-Forwarded-Prefix": "/forged"}).text
    links = re.findall(r"""(?:href=|src=|url: )["']([^"']+)""", page)
    if root.endswith(CENTRAL):
        links.remove("../")  # the console
    assert len(links) == 4
    for link in links:
        assert link.startswith(f"{root}/")
        assert front.http.get(link).status_code == 200
    assert front.http.get(f"{root}/openapi.json").json()["servers"] == [{"url": root}]


@pytest.mark.parametrize("prefix", ["", "/maps"])
def test_the_console_and_its_tiles_stay_under_their_prefix(front, prefix):
    page = front.http.get(f"{prefix}/graphium", follow_redirects=True)
    assert page.url == front.http.base_url.join(f"{prefix}/graphium/")
    links = re.findall(r'(?:href|src)="([^"#]+)"', page.text)
    assert any(link.endswith(".js") for link in links)
    for url in map(page.url.join, links):
        assert url.path.startswith(f"{prefix}/graphium/")
        assert front.http.get(url).status_code == 200

    tiles = page.url.join(f"api/tiles/graphs/{GRAPH}/versions/v1")
    assert front.http.get(tiles).json()["tiles"] == [f"{tiles}/{{z}}/{{x}}/{{y}}.pbf"]


@pytest.mark.parametrize("prefix", ['/"><script>', "//elsewhere.example", "/..", "maps"])
def test_a_prefix_is_a_plain_path(front, prefix):
    reply = front.central.http.get("docs", headers={"X-Forwarded-Prefix": prefix})
    assert reply.status_code == 400


def test_only_our_own_pages_can_write(front):
    def status(origin):
        route = f"/maps{CENTRAL}/graphs/nowhere/rollback"
        return front.http.post(route, headers={"Origin": origin}).status_code

    assert status(str(front.http.base_url)) == 404
    assert status("https://127.0.0.1") == status("https://elsewhere.example") == 403


def test_a_gigabyte_streams_through(front):
    """All of it is on the central's disk before the client has finished."""
    megabyte, count = bytes(1 << 20), 1024

    def body():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="big.pbf"\r\n\r\n'
        yield from (megabyte for _ in range(count))
        yield b'\r\n--b\r\nContent-Disposition: form-data; name="description"\r\n\r\n'
        yield bytes(1 << 16)  # pushes the file's end out of nginx's buffer
        (path,) = front.central.data.glob("work/*/*/big.pbf")
        eventually(lambda: path.stat().st_size == count << 20)
        yield b"\r\n--b--\r\n"

    reply = front.http.post(
        f"/maps{CENTRAL}/segments/graphs/big/versions/v1",
        content=body(),
        headers={"Content-Type": "multipart/form-data; boundary=b"},
    )
    assert reply.status_code == 400
    assert "big.pbf" in reply.json()["message"]


def test_a_slow_activation_with_its_long_polls_and_events(front, towns):
    front.client.import_version(towns["v2"], GRAPH, "v2")
    api = SimpleNamespace(
        put=lambda route, **options: front.http.put(f"/maps{CENTRAL}/{route}", **options),
        post=lambda route, **options: front.http.post(f"/maps{CENTRAL}/{route}", **options),
    )
    puppet = Puppet(api, GRAPH)
    with (
        ThreadPoolExecutor() as threads,
        front.http.stream("GET", f"/maps{CENTRAL}/events?graph={GRAPH}") as from_central,
        front.http.stream("GET", f"{SATELLITES}/events?graph={GRAPH}") as from_satellite,
    ):
        streams = [from_central.iter_lines(), from_satellite.iter_lines()]
        for lines in streams:
            assert "event: ready" in lines
        activation = threads.submit(api.put, f"metadata/graphs/{GRAPH}/versions/v2/state/ACTIVE")
        puppet.reach("check")
        end = time.monotonic() + SLOW
        while (left := end - time.monotonic()) > 0:
            assert puppet.sync(wait=min(left, 25)).status_code == 200
        assert not activation.done()
        puppet.agree()
        puppet.reach("hold")
        puppet.agree()
        assert activation.result().status_code == 200
        for lines in streams:
            assert any('"event":"current"' in line and '"v2"' in line for line in lines)
    puppet.leave()


def test_without_its_timeout_nginx_would_cut_a_long_poll(front, secrets, tmp_path, graph):
    ports, changes = [front.down.port] * 2, {"proxy_read_timeout 1d;": ""}
    with nginx(tmp_path, secrets, front.central.port, ports, changes) as http:
        http.base_url = f"{http.base_url}{CENTRAL}"
        puppet = Puppet(front.central.http, graph)
        puppet.http = http
        eventually(lambda: puppet.sync(wait=25).status_code == 504)


@pytest.mark.parametrize("keeps_errors", [False, True])
def test_no_password_is_logged_even_when_the_request_fails(front, secrets, tmp_path, keeps_errors):
    """With an ordinary error log it would be, which shows that this test can tell."""
    changes = {"error_log /dev/null emerg;": ""} if keeps_errors else {}
    with nginx(tmp_path, secrets, front.central.port, [front.down.port] * 2, changes) as http:
        assert front.subscribe(http).status_code == 502
        eventually(lambda: '/subscriptions" 502' in (tmp_path / "nginx.log").read_text())
    password = account(secrets, "satellite")[1]
    assert (password in (tmp_path / "nginx.log").read_text()) == keeps_errors


def test_no_password_is_logged_when_the_request_succeeds(front, secrets):
    log = secrets.with_name("nginx.log")
    assert front.subscribe(front.http).status_code == 200
    eventually(lambda: '/subscriptions" 200' in log.read_text())
    assert not any(account(secrets, name)[1] in log.read_text() for name in ("admin", "satellite"))
