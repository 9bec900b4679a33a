"""The chart of a graph's history."""

from playwright.sync_api import expect

from tests.support.maps import Map
from tests.system.console.browser import PHONE, visit

DRAWING = "A---B---C---D"


def test_the_chart_follows_versions_and_closures(browser, site, tmp_path):
    central = site.central()
    for month, ways in (("01", {"AB": "", "BC": ""}), ("03", {"AB": "", "BC": "", "CD": ""})):
        town = Map(DRAWING, ways | {"AB": "highway=primary"})
        file = town.write(tmp_path / f"{month}.osm.pbf")
        central.client.import_version(file, "town", f"v{month}", valid_from=f"2020-{month}-01")

    with visit(browser, central.url.removesuffix("api"), timezone_id="UTC") as page:
        page.goto("#/fleet")
        page.get_by_role("link", name="History").click()
        values, dots = page.locator("tbody td:nth-child(3)"), page.locator(".chart .dot")
        expect(values).to_have_text(["1.3", "0.9"])
        earlier, later = (dot.bounding_box() for dot in dots.all())
        assert later["x"] > earlier["x"]
        assert later["y"] < earlier["y"]
        page.get_by_label("Class").select_option("primary")
        expect(values).to_have_text(["0.4", "0.4"])

        closure = {"segmentId": town.segment("BC")["id"], "validFrom": "2020-04-01T00:00Z"}
        central.client.write_layer("town", "closures", [closure], "v03")
        expect(dots).to_have_count(3)
        page.get_by_label("Measure").select_option("parts")
        expect(page.locator("tbody tr:first-child td")).to_have_text(
            ["1 Apr 2020, 00:00", "Closures", "2", "+1"]
        )
        assert "measure=parts" in page.url

        page.get_by_label("Measure").select_option("cutoff")
        expect(page.locator("tbody td")).to_have_text(
            ["way/3", "445 m", "1 Apr 2020, 00:00", "Not over", "Closures"]
        )
        with page.expect_request("**/cutoff?mode=bike"):
            page.get_by_label("Mode").select_option("bike")
        page.get_by_label("Measure").select_option("parts")

        page.set_viewport_size({"width": PHONE[0], "height": PHONE[1]})
        for version in ("v01", "v03"):
            central.client.activate("town", version)
        central.client.rollback("town")
        page.get_by_role("button", name="Refresh").press("Enter")
        expect(page.get_by_text("Left out: v03 (rolled back).")).to_be_visible()
        expect(page.locator("tbody td:nth-child(2)")).to_have_text(["Closures", "Version v01"])
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]
