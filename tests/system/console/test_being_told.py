"""What Fleet and Versions say when something is wrong, and the ways out that they offer."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from graphium import errors
from tests.support.checked_towns import MAPS
from tests.support.in_process import ThreadSite
from tests.support.rig import PATIENT
from tests.support.servers import checked_site
from tests.system.console.browser import PHONE, visit
from tests.system.operations.puppet import Puppet


@pytest.fixture(scope="module")
def server(shared_site):
    return shared_site.central(**PATIENT)


@pytest.fixture(scope="module")
def site_class():
    """Only one test here needs a central that is a process."""
    return ThreadSite


@pytest.fixture(scope="module")
def files(shared_site):
    return {name: town.write(shared_site.folder / f"{name}.osm") for name, town in MAPS.items()}


@pytest.fixture
def client(server, graph, files):
    """Its graph is on v1, and has v2 too."""
    for version in ("v1", "v2"):
        server.client.import_version(files["town"], graph, version)
    server.client.activate(graph, "v1")
    return server.client


@pytest.fixture
def console(browser, server, graph):
    """Opens a screen on a phone, whose width nothing may exceed."""

    @contextmanager
    def opened(screen, at=server):
        with visit(browser, at.url.removesuffix("api"), size=PHONE) as page:
            page.goto(f"#/{screen}?graph={graph}")
            yield page
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]

    return opened


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def enter(within, name):
    button(within, name).press("Enter")


def confirm(page, name):
    enter(page.get_by_role("dialog").last, name)


def submit(page, *values):
    """Type into a dialog's fields, from the one that has the focus."""
    for at, value in enumerate(values, 1):
        page.keyboard.type(value)
        page.keyboard.press("Tab" if at < len(values) else "Enter")


def notice(page, title):
    return page.get_by_role("main").locator(".notice", has_text=title)


def expect_disabled(within, name, reason):
    expect(button(within, name)).to_be_disabled()
    expect(within.locator(".obstacles", has_text=reason)).to_be_visible()


def silence(server, graph):
    """Spare the test its wait."""
    earlier = "json_set(member, '$.contact', json_extract(member, '$.contact') - 600)"
    with closing(sqlite3.connect(server.data / "catalog.sqlite")) as catalog, catalog:
        catalog.execute(f"UPDATE members SET member = {earlier} WHERE graph = ?", [graph])


def test_a_silent_member_is_warned_of_named_and_evicted(console, server, client, graph):
    Puppet(server.http, graph, name="router-in-the-north", protocol=1)
    silence(server, graph)
    with console("fleet") as page:
        row = page.get_by_role("row", name="router-in-the-north")
        expect(row).to_contain_text("Silent")
        expect(row).to_contain_text("Needs an upgrade")
        assert row.locator(".state").bounding_box()["width"] > 0.75 * PHONE[0]
        page.get_by_role("link", name="Versions").click()
        expect_disabled(page, "Delete graph", "it has members")
        enter(page, "Activate")
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("1 member may stop the activation")
        expect(dialog).to_contain_text("router-in-the-north is silent, and was last heard 10 min")
        confirm(page, "Activate")

        waiting = notice(page, "Waiting for 1 member")
        expect(waiting).to_contain_text("router-in-the-north is silent")
        expect_disabled(page.locator(".version"), "Activate", "activation to v2 is still running")
        assert "It waits for router-in-the-north" in server.cli("status", graph).stdout
        enter(waiting, "Evict router-in-the-north")
        confirm(page, "Evict")
        expect(page.locator(".toast.good")).to_contain_text("Version v2 is current")
        expect_disabled(page.locator(".version"), "Delete", "Delete, Activate: it is current")


def test_a_member_that_stopped_an_activation_can_be_evicted(console, server, client, graph):
    puppet = Puppet(server.http, graph)
    with console("versions") as page:
        enter(page, "Activate")
        confirm(page, "Activate")
        expect(notice(page, "Waiting for 1 member")).to_contain_text("puppet has not answered")
        puppet.reach("check")
        puppet.sync(vote=False, errors={"v2": "the disk is full"})
        refusal = notice(page, "did not take place")
        expect(refusal).to_contain_text("puppet stopped it: version v2: the disk is full")
        expect(button(refusal, "Evict puppet")).to_be_enabled()
        expect(page.locator(".toast.bad")).to_contain_text("the disk is full")

        puppet.sync(errors={})
        expect(refusal).to_contain_text("reports no problem now")
        expect(refusal.get_by_role("button")).to_have_count(0)
        puppet.leave()
        client.activate(graph, "v2")
        expect(page.locator(".toast")).to_have_count(0)


def test_a_failed_switch_hook_is_no_success(console, server, client, graph):
    puppet, hooks = Puppet(server.http, graph), {"name": "hooks", "current": "v1"}
    with console("versions") as page:
        enter(page, "Activate")
        confirm(page, "Activate")
        expect(page.get_by_role("dialog")).to_have_count(0)
        for phase in ("check", "hold"):
            puppet.reach(phase)
            puppet.agree(consumers=[hooks])
        failed = hooks | {"behind": True, "error": "reload ended with status 3"}
        puppet.sync(ready=["v1", "v2"], consumers=[failed])
        expect(page.locator(".toast")).to_have_text(
            "Version v2 is activated, but puppet did not follow.×"
        )
        expect(notice(page, "not served everywhere")).to_contain_text("status 3")
        expect(page.locator(".entry[data-key=v2]")).to_contain_text("Current, but not everywhere")
        enter(page, "Roll back to v1")
        expect(page.get_by_role("dialog")).to_contain_text("puppet is failing: hooks: reload ended")
        confirm(page, "Cancel")
        puppet.sync(ready=["v1", "v2"], consumers=[hooks | {"current": "v2"}])
        expect(page.locator(".toast")).to_have_count(0)


def test_a_canary_goes_forward_and_an_empty_group_is_removed(console, server, client, graph, files):
    client.activate(graph, "v2")
    client.import_version(files["town"], graph, "v3")
    puppet = Puppet(server.http, graph, "canary")
    with console("fleet") as page:
        enter(page, "Add a group")
        submit(page, "spare", "30")
        spare = page.get_by_role("region", name="Group spare")
        expect(spare).to_contain_text("lease of 30 s")
        enter(spare, "Set lease")
        page.get_by_label("Lease in seconds").fill("")
        page.keyboard.press("Enter")
        expect(spare).to_contain_text("no lease")

        route = f"metadata/graphs/{graph}/versions/v3/state/ACTIVE"
        server.http.put(route, params={"wait": False, "groupname": "canary"})
        puppet.switch()
        expect(page.locator(".page > header .primary")).to_have_text("Activate v3 everywhere")
        expect_disabled(page, "Roll back to v1", "group canary is on version v3")
        canary = page.get_by_role("region", name="Group canary")
        expect(button(canary, "Roll back group")).to_be_enabled()
        expect(canary.get_by_text("it has members")).to_be_hidden()
        button(canary, "Remove group").focus()
        expect_disabled(canary, "Remove group", "it has members")
        assert "Group spare has no members" in server.cli("status", graph).stdout
        enter(notice(page, "An empty group holds v3 back"), "Remove spare")
        confirm(page, "Remove")
        expect(button(page, "Roll back to v2")).to_be_enabled()
    assert [group.name for group in client.fleet(graph).groups] == ["canary"]
    assert server.current(graph) == "v3"


def test_a_diverged_graph_is_repaired(console, server, client, graph):
    Puppet(server.http, graph).become_a_stranger()
    silence(server, graph)
    with console("fleet") as page:
        expect_disabled(page.locator(".page > header"), "Roll back", "needs a repair first")
        enter(notice(page, "has lost history"), "Repair")
        expect(page.get_by_role("dialog")).to_contain_text("1 member may hold up the repair")
        page.get_by_role("combobox", name="Version").select_option("v2")
        confirm(page, "Repair")
        expect_disabled(page.locator(".rollout"), "Stop", "a repair cannot be stopped")
        enter(notice(page, "Waiting for 1 member"), "Evict puppet")
        confirm(page, "Evict")
        expect(notice(page, "has lost history")).to_have_count(0)
    assert server.current(graph) == "v2"


def test_an_unknown_version_is_not_taken_for_the_newest(console, client, graph):
    with console("versions") as page:
        page.goto(f"#/versions?graph={graph}&version=v3")
        expect(page.get_by_role("heading", name=f"{graph} has no version v3")).to_be_visible()
        expect(button(page, "Activate")).to_have_count(0)
        page.locator(".entry[data-key=v2] a").press("Enter")
        expect(button(page, "Activate")).to_be_enabled()


def test_views_layers_and_the_graph_are_deleted_after_a_question(console, client, graph):
    client.write_layer(graph, "notes", [{"segmentId": client.segments(graph)[0]["id"], "a": 1}])
    with console("fleet") as page:
        enter(page, "Add a view")
        submit(page, f"{graph}_long", "length >")
        expect(page.get_by_role("dialog").locator(".notice.bad")).to_be_visible()
        page.get_by_label("Filter").fill("length > 1")
        confirm(page, "Add view")
        expect(page.get_by_role("region", name="Views")).to_contain_text("length > 1 · 0 members")
        enter(page, f"Delete view {graph}_long")
        confirm(page, "Delete")
        expect(page.get_by_role("region", name="Views")).to_contain_text("None.")

        client.create_view(f"0_{graph}", graph, where="length > 1")  # the first of all names
        page.get_by_role("link", name="Versions").click()
        enter(page, "Delete graph")
        expect(page.get_by_role("dialog")).to_contain_text("2 versions")
        page.keyboard.press("Enter")
        enter(page, "Delete layer notes")
        confirm(page, "Delete")
        expect(page.get_by_role("region", name="Layers")).to_have_count(0)
        assert client.layers(graph) == []
        enter(page, "Delete graph")
        confirm(page, "Delete graph")
        expect(page.locator("#toasts")).to_contain_text(f"Graph {graph} is deleted")
        assert graph not in page.url
    assert graph not in client.graphs()


def test_failed_updates_and_imports_outlast_the_page(console, client, graph, files, tmp_path):
    client.set_source(graph, files["cut"])
    with pytest.raises(errors.Unprocessable):
        client.update(graph, cache=tmp_path)
    (held,) = client.fleet(graph).held_back
    client.import_version(files["town"], graph, "later")
    (tmp_path / "bad.osm").write_text("not a map")
    for name in (graph, f"{graph}_new"):
        with pytest.raises(errors.InvalidInput):
            client.import_version(tmp_path / "bad.osm", name, "v9")
    with console("versions") as page:
        expect(notice(page, "The last update failed")).to_contain_text("fails its checks")
        expect(notice(page, f"The checks hold back {held.version}")).to_contain_text("network-left")
        expect(page.locator(f".entry[data-key='{held.version}']")).to_contain_text("failed")
        page.locator(f".entry[data-key='{held.version}'] a").click()
        expect(page.locator(".version")).to_contain_text("Fetched from")
        expect(page.locator(".version")).not_to_contain_text("sourceLocationHash")
        expect(page.get_by_role("region", name="Updates")).to_contain_text("Last successNone")
        expect(notice(page, "The import of v9 failed")).to_contain_text("bad.osm")
        enter(notice(page, f"into the new graph {graph}_new failed"), "Dismiss")
        page.reload()
        expect(notice(page, "The import of")).to_have_count(1)
        client.import_version(files["town"], graph, "v9")
        expect(notice(page, "The import of")).to_have_count(0)


def test_a_paused_central_is_not_green_and_a_restart_is_no_failure(console, graph, files, tmp_path):
    with checked_site(tmp_path) as site:
        central = site.central(**PATIENT)
        central.client.import_version(files["town"], graph, "v1")
        puppet = Puppet(central.http, graph)
        with console("versions", central) as page:
            enter(page, "Activate")
            confirm(page, "Activate")
            page.get_by_role("link", name="Fleet").click()
            expect(page.locator(".rollout")).to_be_visible()
            central.kill()
            expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
            central.start()
            puppet.switch()
            expect(page.locator(".toast")).to_have_text("Version v1 is current.×")

            row = page.get_by_role("row", name="puppet")
            expect(row).to_contain_text("Serving")
            enter(page, "Set lease")
            central.pause()
            confirm(page, "Set lease")
            expect(page.get_by_role("dialog")).to_contain_text("This may still happen")
            confirm(page, "Close")
            expect_disabled(page.locator(".page > header"), "Add a group", "does not answer")
            expect(button(row, "Evict puppet")).to_be_disabled()
            expect(page.get_by_role("alert")).to_contain_text("The central does not answer")
            expect(row).to_contain_text("Unknown")
            expect(page.locator(".badge.good")).to_have_count(0)
            central.resume()
            expect(page.get_by_role("alert")).to_be_hidden()
