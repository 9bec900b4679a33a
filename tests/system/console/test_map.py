"""The map, behind a proxy that serves the console under another path, and a base map beside it."""

import contextlib
import re
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.maps import Map, save_opl
from tests.support.needs import program
from tests.support.servers import eventually, reserve_port
from tests.system.console.browser import PHONE, drawn, expect_colour, middle, press, visit

NAME = "<script>alert(1)</script>"
DRAWING = """
    A---B---C
        |   |
        D---E
"""
WAYS = {
    "ABC": {"highway": "primary", "name": NAME},
    "BD": "name=Mill Lane, oneway=yes",
    "DE": "name=Low Road",
    "CE": "name=شارع الشرق",
}
BANS = [
    ("ABC", "B", "BD", "restriction=no_right_turn, except=bicycle"),
    ("ABC", "C", "CE", "restriction:conditional=no_right_turn @ (07:00-09:00)"),
]
NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server { listen 127.0.0.1:%d; location /our/roads/ { proxy_pass %s; } }
    server {
        listen 127.0.0.1:%d;
        location / { add_header Access-Control-Allow-Origin *; empty_gif; }
    }
}
"""


class Town(Map):
    def way_id(self, name):
        """Its segments' ids are too long for a number of JavaScript."""
        return 2**42 + list(WAYS).index(name)


OLD = Town(DRAWING, WAYS, restrictions=BANS)
NEW = Town(
    DRAWING,
    {"ABC": WAYS["ABC"], "BD": "name=Mill Street, oneway=yes, maxspeed=30", "CE": WAYS["CE"]},
)
ON_AB, ON_DE = "at=17/0/9.002", "at=17/-0.002/9.006"


def id_of(name):
    return str(OLD.segment(name)["id"])


@pytest.fixture(scope="module")
def ports():
    with reserve_port() as proxy, reserve_port() as pictures:
        yield proxy.getsockname()[1], pictures.getsockname()[1]


@pytest.fixture(scope="module")
def server(shared_site, ports):
    base_map = f"http://127.0.0.1:{ports[1]}/{{z}}/{{x}}/{{y}}.gif"
    server = shared_site.central(base_map=base_map, base_map_credit="<i>Us</i>")
    client = server.client
    client.import_version(OLD.write(shared_site.folder / "old.osm"), "town", "old")
    client.activate("town", "old")
    client.create_view("main", "town", where="frc = 2")
    tolls = {"AB": 5, "DE": 1}
    records = [{"segmentId": int(id_of(name)), "toll": toll} for name, toll in tolls.items()]
    client.write_layer("town", "tolls", records)
    client.import_version(NEW.write(shared_site.folder / "new.osm"), "town", "new")
    return server


@pytest.fixture(scope="module")
def page(browser, server, ports, tmp_path_factory):
    """One page for all tests, since WebGL in software is slow to start."""
    folder, home = tmp_path_factory.mktemp("nginx"), f"http://127.0.0.1:{ports[0]}/our/roads/"
    (folder / "nginx.conf").write_text(NGINX % (ports[0], server.url.removesuffix("api"), ports[1]))
    command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]

    def answers():
        with contextlib.suppress(httpx.TransportError):
            return server.http.get(home).is_success

    with subprocess.Popen(command) as nginx:
        try:
            eventually(answers)
            with visit(browser, home, also=f"http://127.0.0.1:{ports[1]}/") as page:
                yield page
        finally:
            nginx.terminate()


def show(page, query):
    page.goto(f"#/map?graph=town&{query}")
    expect(page.locator(".atlas")).to_be_visible()
    expect(page.locator(".waiting")).to_have_count(0)
    drawn(page)


def test_a_road_named_script_stays_text_and_its_id_exact(page):
    with page.expect_response("**/*.gif"):
        show(page, ON_AB)
    expect(page.locator(".credit")).to_have_text("© OpenStreetMap contributors · <i>Us</i>")
    expect_colour(page, "ee7d22")
    page.mouse.click(*middle(page))

    card = page.get_by_label("Picked")
    expect(card.get_by_role("heading", level=2)).to_have_text(NAME)
    expect(page.locator(".tooltip")).to_have_text(NAME)
    expect(page.locator("body script")).to_have_count(0)
    assert float(id_of("AB")) != int(id_of("AB"))
    expect(card).to_contain_text(f"Segment{id_of('AB')}")
    expect(card.locator(".record")).to_have_text("tollstoll5")
    card.get_by_role("button", name="Mill Lane").last.click()
    expect(card).to_contain_text(f"Segment{id_of('BD')}")
    expect(card).to_contain_text("Open againstfoot")


def test_the_keyboard_finds_and_picks(page):
    show(page, ON_AB)
    card = page.get_by_label("Picked")
    page.get_by_label("Find").fill(id_of("DE"))
    page.keyboard.press("Enter")
    expect(card).to_contain_text("Low Road")
    page.keyboard.press("Escape")
    expect(card).to_be_hidden()
    expect_colour(page, "5c7290", around=(0, -2, 1, 5))
    page.locator("canvas").press("Enter")
    expect(card).to_contain_text(f"Segment{id_of('DE')}")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Zoom in")).to_be_focused()


def test_a_street_is_found_by_its_name_or_way_and_the_whole_graph_again(page):
    show(page, "at=12/1/8")
    card, find = page.get_by_label("Picked"), page.get_by_label("Find")
    find.fill("0,9.004")
    find.press("Enter")
    expect(page.locator(".toast")).to_contain_text("longitude and latitude seem swapped")
    press(page, "Dismiss")
    find.fill("nowhere")
    expect(page.locator(".suggestions")).to_have_text("No street of this version matches.")
    find.fill("MÍLL")
    expect(page.locator(".suggestions .item")).to_have_text(["Mill Laneresidential road, 221 m"])
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(card).to_contain_text(f"Segment{id_of('BD')}")
    find.fill(f"way/{OLD.way_id('ABC')}")
    find.press("Enter")
    expect(card).to_contain_text("Made of2 segments")
    expect_colour(page, "ef5a6a", around=(-60, 0, 20, 1), within=12)

    show(page, "at=12/1/8")
    press(page, "Whole graph")
    expect(page).to_have_url(re.compile(r"at=[\d.]+/-0.001000/9.004000"))


@pytest.mark.parametrize("at", ["15.5/-0.002/9.006", "16/-0.001/9.008"], ids=["Latin", "Arabic"])
def test_streets_have_their_names_without_any_glyphs_from_a_server(page, at):
    show(page, f"at={at}")
    expect_colour(page, "16222e", around=(-100, -45, 200, 90), within=25)


def test_a_card_tells_of_banned_turns_and_of_a_missing_speed_limit(page):
    card = page.get_by_label("Picked")
    bans = card.locator("section", has_text="Banned turns").get_by_role("button")
    show(page, f"segment={id_of('AB')}")
    expect(card).to_contain_text("Speed limitnone tagged")
    expect(bans).to_have_text(["Mill LaneAt its end: banned for car, bus, truck"])
    show(page, f"segment={id_of('BC')}")
    expect(bans).to_have_text([re.compile(r"^شارع الشرق.*banned for .*car.*, 07:00-09:00$")])


def test_roads_are_coloured_by_access_or_a_layer_and_cut_to_a_view(page, server):
    show(page, ON_AB)
    page.get_by_label("Colour by").select_option("access:car")
    expect_colour(page, "189a58")
    page.get_by_label("Colour by").select_option("layer:tolls")
    expect(page.locator(".scale")).to_have_text("15")
    expect_colour(page, "f2b705")
    server.client.write_layer("town", "tolls", [{"segmentId": int(id_of("BC")), "toll": 9}])
    expect(page.locator(".scale")).to_have_text("19")
    expect_colour(page, "1aa39a")
    show(page, f"{ON_DE}&colour=layer:tolls")
    expect_colour(page, "6a1b9a")
    page.get_by_label("View", exact=True).select_option("main")
    expect_colour(page, "f7f6f2")


def test_changes_are_drawn_and_explained(page):
    show(page, "at=12/1/8")
    show(page, "version=new&tab=changes")
    expect(page).to_have_url(re.compile(r"at=[\d.]+/-0.001000/9.006000"))
    show(page, f"{ON_DE}&version=new&tab=changes")
    expect_colour(page, "dc2f2f")
    card = page.get_by_label("Picked")
    page.mouse.click(*middle(page))
    for text in ("ChangeRemoved", "On version old", id_of("DE")):
        expect(card).to_contain_text(text)
    press(page, "Retagged 1")
    page.locator(".places").get_by_role("button", name="Mill Lane").click()
    expect(card).to_contain_text("Mill Lane → Mill Street")
    expect(card).to_contain_text("Speed limit alongnone → 30 km/h")
    page.get_by_role("button", name="Turn removed").click()
    expect(page.locator(".places")).to_contain_text("Mill Lane → Low Road")


@pytest.fixture(scope="module")
def long_road(server):
    """The graph `long`, 201 of whose streets are renamed from version a to b. One is shorter."""
    for version, name in {"a": "Before", "b": "After"}.items():
        ways = [f"w{n} Thighway=residential,name={name}{n} Nn{n},n{n + 1}" for n in range(1, 202)]
        nodes = [f"n{n} x{9 + n / 1000} y0" for n in range(1, 203)]
        ways += [f"w{n} Thighway=residential,name=Before0 Nn{n},n{n + 1}" for n in (300, 301)]
        nodes += [f"n{n} x{9 + n / 10_000} y0.1" for n in (300, 301, 302)]
        file = save_opl(server.data.with_name("long.osm"), "\n".join(nodes + ways))
        server.client.import_version(file, "long", version)
    server.client.activate("long", "a")


def test_suggestions_leave_their_field_in_sight_on_a_phone(page, long_road):
    size = page.viewport_size
    page.goto("#/map?graph=long&version=a")
    page.set_viewport_size({"width": PHONE[0], "height": PHONE[1]})
    page.get_by_label("Find").fill("before")
    expect(page.locator(".suggestions .item").nth(4)).to_be_in_viewport()
    expect(page.get_by_label("Find")).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Escape")
    page.set_viewport_size(size)


def test_the_nearest_of_very_many_streets_is_the_one_that_is_shown(page, long_road):
    page.goto("#/map?graph=long&version=a&at=17/0.1/9.03")
    drawn(page)
    page.get_by_label("Find").fill("before")
    page.locator(".suggestions .item", has_text="Before0").click()
    expect(page.get_by_label("Picked")).to_contain_text("Made of2 segments")


def test_changes_read_forwards_and_their_address_outlasts_an_activation(page, server, long_road):
    page.goto("#/map?graph=long&tab=changes")
    expect(page.get_by_role("heading", name="From a to b")).to_be_visible()
    press(page, "Retagged 201")
    expect(page.locator(".places .item")).to_have_count(200)
    press(page, "Next")
    page.locator(".places .item").click()
    expect(page.get_by_label("Picked")).to_contain_text("Before201 → After201")

    shared = page.url
    assert {"version=a", "old=b"} <= set(shared.split("&"))
    server.client.activate("long", "b")
    page.goto("#/map?graph=long&version=a&tab=changes&old=c")
    expect(page.get_by_text("long has no version c")).to_be_visible()
    page.goto(shared)
    expect(page.get_by_label("Version")).to_contain_text("b (current)")
    expect(page.get_by_label("Version")).to_have_value("a")
    expect(page.get_by_label("Picked")).to_contain_text("Before201 → After201")


def test_a_refused_version_leads_to_its_places_and_orphans(page):
    page.goto("#/versions?graph=town&version=new")
    press(page, "Publish")
    press(page.get_by_role("dialog"), "Publish")
    refusal = page.get_by_role("dialog", name="new fails its checks")
    refusal.get_by_role("listitem").filter(has_text="roads-gone").get_by_role("link").click()
    card = page.get_by_label("Picked")
    expect(card).to_contain_text("Low Road")
    expect(card).to_contain_text("no successor")
    expect(refusal).to_be_hidden()
    expect(page.locator(".places .item").first).to_contain_text("Low Road")

    page.get_by_role("link", name="Orphans").click()
    page.get_by_role("button", name="Low Road from old").click()
    expect(card).to_contain_text("Orphan in tolls")
    expect(card).to_contain_text("toll1")
    expect_colour(page, "d6438f")


def test_two_clicks_make_a_route(page):
    show(page, f"{ON_AB}&tab=route")
    x, y = middle(page)
    page.mouse.click(x - 150, y)
    expect(page.get_by_label("From")).not_to_have_value("")
    page.mouse.click(x + 150, y)
    result = page.locator(".panel").get_by_role("status")
    expect(result).to_contain_text("Length179 m")  # 300 pixels at zoom 17, on the equator
    expect_colour(page, "2470e0")

    page.get_by_label("To", exact=True).fill("20,20")
    page.keyboard.press("Enter")
    expect(result.locator(".notice")).to_contain_text("20")
