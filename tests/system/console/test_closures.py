"""The map's tab on what closures cut off."""

from playwright.sync_api import expect

from tests.support.maps import Map
from tests.system.console.browser import drawn, expect_colour, middle, press, visit

TOWN = Map(
    """
    A-------B---C---D---E
    """,
    {"AB": "", "BC": "name=Bridge", "CD": "name=Mill Lane", "DE": "name=<b>Far End</b>"},
)


def test_todays_closures_and_one_more_by_a_click(browser, site):
    central = site.central()
    central.client.import_version(TOWN.write(site.folder / "town.osm"), "town", "v1")
    central.client.write_layer("town", "closures", [{"segmentId": TOWN.segment("CD")["id"]}], "v1")

    with visit(browser, central.url.removesuffix("api")) as page:
        page.goto("#/map?graph=town&tab=closures&at=17/0/9.01")
        streets = page.locator(".places .item")
        today = ["Mill Laneclosed, 445.3 m", "<b>Far End</b>cut off, 445.3 m"]
        expect(streets).to_have_text(today)
        drawn(page)

        page.mouse.click(*middle(page))
        expect(page.get_by_label("What the map shows")).to_contain_text("Closed2 segments")
        expect(streets.first).to_contain_text("Bridgeclosed")
        expect_colour(page, "9154d6")
        page.mouse.click(*middle(page))
        expect(streets).to_have_text(today)

        page.mouse.click(*middle(page))
        press(page, "Reopen 1 segment")
        streets.get_by_text("Far End").click()
        expect_colour(page, "dc2f2f")
