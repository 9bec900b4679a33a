"""Tokens, sessions, and editors that are limited to some layers."""

import re
import time

import httpx
import pytest

from graphium import Client, errors
from graphium.web.authentication import FAILURES_PER_ACCOUNT
from tests.support.in_process import graphium
from tests.support.maps import Map
from tests.support.servers import ADMIN, eventually


def status(central, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.get(f"{central.url}/status", headers=headers, trust_env=False).status_code


def test_each_token_holds_until_it_is_removed_or_expires(central, graph):
    central.client.add_user(graph, "reader")
    old, new = (central.cli("token", "add", graph, name).stdout.strip() for name in ("old", "new"))
    brief = central.client.add_token(graph, "brief", int(time.time() * 1000) + 2000).secret
    central.client.add_user(graph, "reader", replace=True)
    with Client(central.url, password=old) as client:
        assert client.status().role == "central"
        with pytest.raises(errors.Forbidden):
            client.tokens()
    central.client.remove_token(graph, "old")
    eventually(lambda: [status(central, each) for each in (old, brief, new)] == [401, 401, 200])
    listed = central.cli("token", "list", graph).stdout
    assert re.search(r"new .* never.*\n.* brief .*\(expired\)", listed)
    told = listed + str(central.client.audit()) + str(central.client.users())
    assert not any(secret.split("_")[1] in told for secret in (old, new, brief))
    central.client.remove_user(graph)
    eventually(lambda: status(central, new) == 401)


def test_a_token_proves_only_its_own_account_and_is_never_throttled(site):
    central = site.central()
    central.client.add_user("viewer", "reader")
    token = central.client.add_token("viewer", "one").secret
    assert status(central, token.replace("viewer", "admin")) == 401
    guesses = [f"graphium_{n:032x}_viewer" for n in range(FAILURES_PER_ACCOUNT + 1)]
    assert [status(central, each) for each in guesses][-2:] == [401, 429]
    assert status(central, token) == 200
    log = "".join(site.logs().values())
    assert "Failed login as viewer from 127.0.0.1, with a token" in log
    assert token.split("_")[1] not in log


def test_tokens_in_an_accounts_file(site, tmp_path):
    file = tmp_path / "accounts.json"
    graphium("user", "add", "viewer", "--role", "reader", "--file", file)
    assert not re.search("tokens|layers", file.read_text())  # which the first release refuses
    token = graphium("token", "add", "viewer", "one", "--expires", "90 d", "--file", file).stdout
    graphium("user", "add", "viewer", "--role", "reader", "--replace", "--file", file)
    assert token.split("_")[1] not in file.read_text()
    central = site.central(accounts_file=file)
    assert status(central, token.strip()) == 200
    for arguments, cause in [
        (["viewer", "one"], "already"),
        (["nobody", "one"], "no account"),
        (["viewer", "two", "--expires", "31.12.2020"], "in the past"),
    ]:
        assert cause in graphium("token", "add", *arguments, "--file", file).stderr
    graphium("token", "remove", "viewer", "one", "--file", file)
    eventually(lambda: status(central, token.strip()) == 401)


@pytest.mark.parametrize("end", ["sign out", "new password", "token removed"])
def test_a_session_ends(central, graph, end):
    secret = central.client.add_user(graph, "reader")
    if end == "token removed":
        secret = central.client.add_token(graph, "one").secret
    with httpx.Client(base_url=central.url, trust_env=False) as browser:
        cookie = browser.post("session", auth=(graph, secret)).headers["set-cookie"]
        assert "HttpOnly" in cookie
        assert browser.get("session").json()["account"]["name"] == graph
        assert browser.post("session").status_code == 401
        if end == "sign out":
            assert browser.delete("session", headers={"Origin": "http://other"}).status_code == 403
            browser.delete("session")
        elif end == "new password":
            central.client.add_user(graph, "reader", replace=True)
        else:
            central.client.remove_token(graph, "one")
        kept = {"Cookie": cookie.partition(";")[0]}
        eventually(lambda: browser.get("session", headers=kept).status_code == 401)
        assert "www-authenticate" not in browser.get("session", headers=kept).headers


def test_a_limited_editor_writes_only_its_layers_by_any_route(central, graph, tmp_path):
    town = Map("A-B", ways={"AB": ""})
    central.client.import_version(town.write(tmp_path / "town.osm"), graph, "v1")
    central.client.activate(graph, "v1")
    added = central.cli("user", "add", graph, "--role", "editor", "--layer", "counts")
    id, names = town.segment("AB")["id"], {"graph": graph, "version": "v1", "owner": "segments"}
    names |= {"layer": "speeds", "type": "speeds", "id": "0" * 16}
    xinfo = f'{{"basesegment": [{{"id": {id}, "xInfo": {{"speeds": [{{"speed": 5}}]}}}}]}}'
    auth = graph, added.stdout.strip()
    with httpx.Client(base_url=central.url, auth=auth, trust_env=False) as editor:
        paths = editor.get("openapi.json", auth=ADMIN).json()["paths"]
        routes = [(m, p) for p in paths for m in paths[p] if paths[p][m].get("x-role") == "editor"]
        assert len(routes) > 10
        for method, path in routes:
            is_file = path.endswith("xinfos")
            body = {"files": {"file": ("x.json", xinfo)}} if is_file else {"json": {"segments": []}}
            reply = editor.request(method, path.format(**names), **body)
            assert (path, reply.status_code) == (path, 403), reply.text
        own = f"layers/graphs/{graph}/versions/v1/counts"
        assert editor.post(own, json=[{"segmentId": id, "cars": 3}]).status_code == 200
    with pytest.raises(errors.InvalidInput, match="only an editor"):
        central.client.add_user("other", "operator", layers=["counts"])
