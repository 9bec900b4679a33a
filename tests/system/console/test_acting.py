"""Routes, closures, orphans and traces on the map, as an editor on a phone uses them."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.maps import Map
from tests.support.servers import eventually
from tests.system.console.browser import PHONE, drawn, expect_colour, middle, press, visit

DRAWING = """
    A-------B---C---D---E
            |       |
            F-------G       H---I
"""
WAYS = {
    "AB": "name=Avinguda Meritxell",
    "BC": "name=Bridge",
    "CD": "name=Mill Lane, maxheight=3",
    "DE": "name=<b>Far End</b>",
    "BFGD": "name=Ring",
}
OLD, TOWN = Map(DRAWING, WAYS | {"HI": "name=Lost Lane"}), Map(DRAWING, WAYS)
EDITOR = ("editor", "editor-secret")
ON_BC, A_TO_E = "at=16/0/9.01", "tab=route&from=9,0&to=9.02,0"
DIRECT, AROUND = "Length2.2 km", "Length2.7 km"


def on(road, **fields):
    return {"segmentId": OLD.segment(road)["id"], **fields}


@pytest.fixture(scope="module")
def central(shared_site):
    central = shared_site.central(anonymous_role="reader")
    for version, town in {"old": OLD, "new": TOWN}.items():
        central.client.import_version(town.write(shared_site.folder / "a.osm"), "town", version)
    central.client.activate("town", "new")
    central.client.add_user(EDITOR[0], "editor", password=EDITOR[1], layers=["closures", "tolls"])
    return central


@pytest.fixture
def client(central):
    yield central.client
    for layer in central.client.count_orphans("town"):
        central.client.delete_layer("town", layer)


@pytest.fixture(scope="module")
def page(browser, central):
    home = central.url.removesuffix("api")
    with visit(browser, home, EDITOR, PHONE, timezone_id="Europe/Vienna") as page:
        yield page


def show(page, query):
    page.goto(f"#/map?graph=town&{query}")
    drawn(page)


def result(page):
    return page.locator(".panel").get_by_role("status")


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def confirm(page, action):
    press(page.get_by_role("dialog"), action)
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.locator(".toast").evaluate_all("(toasts) => toasts.forEach((toast) => toast.remove())")


def test_a_route_between_streets_for_a_vehicle_stays_in_sight(page):
    show(page, f"tab=route&{ON_BC}")
    enter(page, "From", "avinguda MERITXELL")
    expect(page.get_by_label("From")).to_have_value("Avinguda Meritxell")
    enter(page, "To", "9.02,0.001")
    expect(result(page)).to_contain_text("The destination was moved by 11")
    expect(result(page)).to_be_in_viewport(ratio=0.99)
    expect(page.locator("canvas")).to_be_in_viewport(ratio=0.99)

    show(page, f"{A_TO_E}&at=15/0/9.01")  # as a wide screen has shared it
    expect(page).to_have_url(re.compile(r"at=13\."))
    expect(result(page)).to_contain_text(DIRECT)
    expect(result(page)).not_to_contain_text("moved")
    page.get_by_text("Vehicle", exact=True).click()
    enter(page, "Height in m", "3,5")
    expect(result(page)).to_contain_text(AROUND)
    expect(page.locator(".places")).to_contain_text("onto Ring")


def test_a_route_follows_the_layer_and_the_time_of_departure(page, client):
    show(page, f"{A_TO_E}&{ON_BC}")
    expect(result(page)).to_contain_text(DIRECT)
    client.write_layer("town", "closures", [on("BC", validTo="2040-01-01T12:00Z")])
    expect(result(page)).to_contain_text(AROUND)
    expect_colour(page, "16222e")
    page.get_by_label("Departure").fill("2040-01-01T13:00")
    expect(result(page)).to_contain_text(DIRECT)
    assert "time=2040-01-01T12:00Z" in page.url
    page.get_by_label("Departure").blur()
    page.get_by_label("Departure").press_sequentially("011520390930A")
    expect(page.get_by_label("Departure")).to_have_value("2039-01-15T09:30")
    expect(result(page)).to_contain_text(AROUND)


def test_a_click_closes_a_road_for_routes_too(page, client):
    client.write_layer("town", "closures", [on("BFGD")])
    show(page, f"tab=closures&{ON_BC}")
    streets = page.locator(".affected .item")
    expect(streets).to_have_text(["Ringclosed, 1.3 km"])
    page.mouse.click(*middle(page))
    expect(streets.last).to_contain_text("cut off")
    expect(page.get_by_role("button", name="Save closure")).to_be_in_viewport()
    expect_colour(page, "9154d6")

    page.get_by_role("link", name="Route").click()
    enter(page, "From", "9,0")
    enter(page, "To", "9.02,0")
    expect(result(page)).to_contain_text("There is no route")
    press(page, "Reopen 1 segment")
    expect(result(page)).to_contain_text(DIRECT)


def test_an_editor_saves_edits_and_ends_a_closure_and_no_other(page, client):
    at_night = on("BC", modes=["truck"], hours="22:00-06:00")
    client.write_layer("town", "closures", [at_night])
    show(page, "tab=closures")
    enter(page, "Close a street", "bridge")
    press(page, "Save closure")
    page.get_by_label("Direction").select_option(label="Heading west")
    page.get_by_label("From").fill("2020-01-01T01:00")
    page.get_by_role("combobox", name="For").select_option(label="Trucks and buses")
    page.get_by_label("Note").fill("Repairs")
    confirm(page, "Save")
    expect(page.locator("main :focus")).to_have_count(1)
    saved = on("BC", directionTow=False, validFrom=1_577_836_800_000, note="Repairs")
    saved |= {"modes": ["truck", "bus"]}
    assert client.records("town", "closures") == [at_night, saved]

    row, card = page.locator(".saved .item", has_text="2020"), page.get_by_label("Picked")
    row.click()
    expect(card).to_contain_text("Heading west")
    press(card, "Edit")
    page.get_by_label("Hours").fill("teatime")
    press(page, "Save")
    expect(page.get_by_role("dialog").get_by_role("status")).to_contain_text("teatime")
    expect(page.get_by_role("dialog")).not_to_contain_text("note_hours")
    page.get_by_label("Hours").fill("")
    page.get_by_label("Until").fill("2019-01-01T01:00")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("“Until” must be later than “From”")
    expect(page.get_by_label("Direction").locator(":checked")).to_have_text("Heading west")
    page.get_by_label("Direction").select_option(label="Heading east")
    page.get_by_label("Until").fill("2040-01-01T01:00")
    confirm(page, "Save")
    saved |= {"validTo": 2_208_988_800_000, "directionTow": True}
    assert client.records("town", "closures") == [at_night, saved]
    expect(row).to_contain_text("for truck, bus · Repairs")

    row.get_by_text("2040").click()
    press(card, "End now")
    confirm(page, "End")
    expect(page.locator(".saved .item")).to_have_text(
        ["Bridgewithout an end · for truck · 22:00-06:00"]
    )
    expect(result(page)).to_contain_text("Nothing is closed")
    assert client.records("town", "closures")[0] == at_night


def test_a_closure_that_has_not_begun_is_called_off(page, client):
    client.write_layer("town", "closures", [on("BC", validFrom="2040-01-01")])
    show(page, f"tab=closures&{ON_BC}")
    page.locator(".saved .item").click()
    press(page, "Call off")
    confirm(page, "Call off")
    assert client.records("town", "closures") == []


def test_the_keyboard_places_an_orphan_again(page, client):
    show(page, "tab=orphans")
    expect(page.get_by_text("This graph has no layers")).to_be_visible()
    lost = on("HI", directionTow=False, startShare=1 / 6, endShare=2 / 3, toll=5)
    client.write_layer("town", "tolls", [lost], "old")
    page.get_by_role("button", name="Lost Lane from old · toll 5").press("Enter")
    card = page.get_by_label("Picked")
    expect(card).to_be_focused()
    for text in ("Its road is in old", "Heading west", "from 74 m to 297 m", "toll5"):
        expect(card).to_contain_text(text)
    expect_colour(page, "dc2f2f", around=(-80, 0, 30, 1))  # its old road
    expect_colour(page, "f02fc2", around=(0, 10, 1, 1))  # the ring around it

    card.get_by_role("button", name="Place on the map").press("Enter")
    enter(page, "Go to", "mill lane")
    eventually(lambda: page.evaluate("location.hash").count("/0.000000/9.014000"))
    drawn(page)
    page.locator("canvas").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("leaves its old road on every version")
    confirm(page, "Place")
    half = {"startShare": pytest.approx(0.25, abs=0.01), "endShare": pytest.approx(0.75, abs=0.01)}
    assert client.records("town", "tolls") == [on("CD", directionTow=False, toll=5, **half)]
    expect(page.get_by_text("Every record has a place")).to_be_visible()


def test_an_orphan_takes_a_candidate_or_is_dropped_but_not_by_a_reader(
    browser, page, central, client
):
    client.write_layer("town", "tolls", [on("HI", toll=1)], "old")
    at_a_junction = {"lon": 9.008, "lat": 0, "toll": 3}
    client.write_layer("town", "tolls", [on("AB", toll=2), at_a_junction])
    show(page, "tab=orphans")
    page.get_by_role("button", name="Lost Lane").click()
    shared = page.url
    with visit(browser, central.url.removesuffix("api"), None, PHONE) as reader:
        reader.route("**/maplibre-gl.js", lambda route: route.abort())  # it is slow to start
        reader.goto(shared)
        expect(reader.get_by_role("button", name="Drop")).to_be_disabled()
        expect(reader.get_by_text("This needs the role editor")).to_be_visible()

    press(page, "Drop")
    confirm(page, "Drop")
    page.get_by_role("button", name="never placed").click()
    page.get_by_role("button", name=" away").first.click()
    confirm(page, "Place")
    assert sorted(record["toll"] for record in client.records("town", "tolls", "old")) == [2, 3]
    page.goto(shared)
    expect(page.get_by_label("Picked")).to_contain_text("not an orphan on this version any more")


def test_an_editor_is_told_of_a_layer_that_it_may_not_write(page, client):
    client.write_layer("town", "signs", [on("HI")], "old")
    show(page, "tab=orphans")
    page.get_by_role("button", name="Lost Lane").click()
    page.goto(f"{page.url}&placing=true")
    expect(page.get_by_role("button", name="Place on the map")).to_be_disabled()
    expect(page.get_by_text("may not write the layer signs")).to_be_in_viewport()


def test_a_dropped_trace_shows_its_match(page):
    def drop(text):
        files = page.evaluate_handle(
            """(text) => {
                const files = new DataTransfer();
                files.items.add(new File([text], "drive.csv"));
                return files;
            }""",
            text,
        )
        page.dispatch_event("canvas", "drop", {"dataTransfer": files})

    show(page, "at=10/1/8")
    drop("a,b\n1,2\n")
    expect(result(page)).to_contain_text("Cannot read drive.csv")
    drop("lon,lat\n0,9.005\n0,9.007\n")
    expect(result(page)).to_contain_text("longitude and latitude seem swapped")
    drop("lon;lat\n" + "".join(f"9,{at:03};0,00002\n" for at in range(5, 16, 2)))
    expect(result(page)).to_contain_text("Length1.1 kmPoints matched6 of 6")
    expect(result(page)).to_be_in_viewport()
    streets = ["Avinguda Meritxell334 m", "Bridge445 m", "Mill Lane334 m"]
    expect(page.locator(".places .item")).to_have_text(streets)
    expect_colour(page, "2470e0")
