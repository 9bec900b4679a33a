"""Accounts, roles and grants."""

import re
import socket
import stat

import pytest

from graphium import Client, errors
from graphium.web.authentication import FAILURES_PER_ACCOUNT
from tests.support.in_process import graphium
from tests.support.servers import eventually

PASSWORD = "pass:wörd &1"
ROLES = ["reader", "subscriber", "editor", "operator"]

# Who may use what, stated apart from the code. The first match counts.
RULES = [
    (r"GET /(health|ready)$", "anyone"),
    (r"\w+ /(accounts|tokens|backup|restore)", "admin"),
    (r"\w+ /session", "reader"),
    (r"GET /(audit|graphs/{graph}/(source|updates))", "operator"),
    (r"(PUT|POST) /graphs/{graph}/members/", "subscriber"),
    (r"GET /graphs/{graph}/(preview|files|deltas|layer-updates)", "subscriber"),
    (r"GET |POST /(graphql|query|routing|matching)/", "reader"),
    (r"\w+ /(layers|orphans|blockedroads)/|.*/xinfos", "editor"),
    (r"", "operator"),
]
MAY = {
    "anyone": {None, "limited", *ROLES},
    "reader": {"limited", *ROLES},
    "subscriber": {"subscriber", "operator", "limited"},
    "editor": {"editor", "operator", "limited"},
    "operator": {"operator", "limited"},
    "admin": {"operator"},
}


@pytest.fixture(scope="module")
def accounts_file(shared_site):
    path = shared_site.folder / "accounts.json"
    for name, options in [(role, []) for role in ROLES] + [("limited", ["--graph", "granted"])]:
        role = name if name in ROLES else "operator"
        add = ["user", "add", name, "--role", role, "--password-stdin", "--file", path, *options]
        assert graphium(*add, input=PASSWORD + "\r\n").returncode == 0
    return path


@pytest.fixture(scope="module")
def servers(shared_site, accounts_file):
    (satellite,) = shared_site.satellites("north", accounts_file=accounts_file, log_level="debug")
    central = shared_site.central(accounts_file=accounts_file, log_level="debug")
    return {"central": central, "satellite": satellite}


@pytest.fixture
def central(servers):
    return servers["central"]


def routes(server):
    paths = server.http.get("openapi.json").json()["paths"]
    return [(method.upper(), path) for path, methods in paths.items() for method in methods]


def ask(server, account, method, path, graph):
    filled = re.sub(r"{\w+}", "0a", path.replace("{graph}", graph))
    filled += "?follow=false" if path == "/events" else ""
    server.http.cookies.clear()
    return server.http.request(method, filled, auth=account and (account, PASSWORD))


@pytest.mark.parametrize("role", ["central", "satellite"])
def test_every_route_with_every_role_and_with_none(servers, role):
    server = servers[role]
    assert len(routes(server)) > 15
    for method, path in routes(server):
        needs = next(who for rule, who in RULES if re.match(rule, f"{method} {path}"))
        for account in [None, "limited", *ROLES]:
            reply = ask(server, account, method, path, "granted")
            refused = reply.status_code in (401, 403) and "can be changed" not in reply.text
            assert refused == (account not in MAY[needs]), (account, method, path, reply.text)
            assert reply.status_code != 500
        if "{graph}" in path:
            assert ask(server, "limited", method, path, "other").status_code == 403, (method, path)
    for page in ("docs", "openapi.json", "no/such/route"):
        assert server.http.get(page, auth=None).status_code == 401


def test_a_grant_covers_a_graphs_views_but_not_the_graph_of_a_view(central, graph, towns):
    admin, view = central.client, f"{graph}_main"
    admin.import_version(towns["v1"], graph, "v1")
    admin.create_view(view, graph, where="frc = 0")
    admin.activate(graph, "v1")
    base = Client(central.url, "whole", admin.add_user("whole", "reader", graphs=[graph]))
    password = admin.add_user("part", "subscriber", graphs=[view])
    part = Client(central.url, "part", password)

    assert (base.graphs(), part.graphs()) == ([graph, view], [view])
    assert [each.graph for each in part.status().graph_statuses] == [view]
    assert base.segments(view) == part.segments(view)
    with pytest.raises(errors.Forbidden):
        part.segments(graph)
    with pytest.raises(errors.Conflict):
        part.fleet(view)

    plan = central.http.get(f"graphs/{graph}/preview?groupname=all&protocol=2").json()
    sha256 = plan["keep"]["v1"]["manifest"]["parts"]["segments"]["sha256"]
    assert central.http.get(f"graphs/{graph}/files/{sha256}").status_code == 200
    assert (
        central.http.get(f"graphs/{view}/files/{sha256}", auth=("part", password)).status_code
        == 404
    )


def test_a_subscriber_acts_only_as_its_own_members(central, graph):
    other = "other", central.client.add_user("other", "subscriber")
    member, who = f"graphs/{graph}/members/abc123", {"name": "north", "group": "all"}
    plan = central.http.put(member, json=who, auth=("subscriber", PASSWORD)).json()
    readiness = {"epoch": plan["epoch"], "tag": plan["tag"]}
    report = {"identity": who, "standing": readiness, "run": "1", "number": 1}

    assert central.http.put(member, json=who, auth=other).status_code == 403
    assert central.http.post(f"{member}/sync", json=report, auth=other).status_code == 403
    assert central.http.post(f"{member}/leave", auth=other).status_code == 403
    assert central.http.post(
        f"{member}/sync", json=report, auth=("subscriber", PASSWORD)
    ).is_success


def test_an_upload_is_refused_before_it_is_read(central):
    with socket.create_connection(("127.0.0.1", central.port)) as connection:
        connection.sendall(
            b"POST /graphium/api/segments/graphs/g/versions/v HTTP/1.1\r\nHost: central\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 999999999\r\n\r\n"
        )
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_a_removed_account_or_changed_password_stops_working(central, accounts_file):
    first = central.client.add_user("brief", "reader")

    def status(name, password):
        return central.http.get("status", auth=(name, password)).status_code

    assert status("brief", first) == 200
    with pytest.raises(errors.Conflict, match="exists already"):
        central.client.add_user("brief", "operator")
    second = central.client.add_user("brief", "reader", replace=True)
    eventually(lambda: status("brief", first) == 401)
    assert status("brief", second) == 200
    central.client.remove_user("brief")
    eventually(lambda: status("brief", second) == 401)
    with pytest.raises(errors.Conflict, match="itself"):
        central.client.remove_user("admin")

    shared = graphium(
        "user", "add", "late", "--role", "reader", "--file", accounts_file
    ).stdout.strip()
    assert status("late", shared) == 200
    graphium("user", "remove", "late", "--file", accounts_file)
    eventually(lambda: status("late", shared) == 401)
    assert stat.S_IMODE(accounts_file.stat().st_mode) == 0o600
    assert not any(
        secret in central.log.read_text() for secret in (first, second, shared, PASSWORD)
    )


def test_guessing_is_slowed_without_locking_out_those_logged_in(central):
    password = central.client.add_user("target", "reader")

    def status(password):
        return central.http.get("status", auth=("target", password)).status_code

    assert status(password) == 200
    assert {status("stale") for _ in range(3 * FAILURES_PER_ACCOUNT)} == {401}
    guesses = [status(f"guess{number}") for number in range(FAILURES_PER_ACCOUNT + 2)]
    assert guesses == [401] * (FAILURES_PER_ACCOUNT - 1) + [429] * 3
    assert status(password) == 200


def test_a_bad_account_is_not_echoed(central):
    body = {"name": "x", "role": "king", "password": "do-not-echo", "graph": ["one"]}
    reply = central.http.post("accounts", json=body)
    assert reply.status_code == 400
    assert "do-not-echo" not in reply.text
    assert "role" in reply.text
    assert "graph:" in reply.text


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, False),
        ({"Sec-Fetch-Site": "same-site"}, False),
        ({"Origin": "http://elsewhere.example"}, False),
        ({"Origin": "null"}, False),
        ({"Sec-Fetch-Site": "same-origin"}, True),
        ({"Origin": "http://central", "Host": "central"}, True),
    ],
)
def test_a_page_from_another_site_cannot_write(central, headers, allowed):
    reply = central.http.post("graphs/nowhere/rollback", headers=headers)
    assert reply.status_code == (404 if allowed else 403)
    assert allowed or "proxy must pass on the header Host" in reply.json()["message"]
