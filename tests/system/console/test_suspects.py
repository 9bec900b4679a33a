"""The new suspects on the page of a version."""

from playwright.sync_api import expect

from tests.support.maps import Map
from tests.system.console.browser import visit


def test_a_version_links_to_its_new_suspects(browser, site, tmp_path):
    central = site.central()
    for version, more in (("v1", {}), ("v2", {"BA": "name=Low Road"})):
        file = Map("A---B---C", {"ABC": ""} | more).write(tmp_path / f"{version}.osm")
        central.client.import_version(file, "town", version)
    central.client.activate("town", "v1")

    with visit(browser, central.url.removesuffix("api")) as page:
        page.goto("#/versions?graph=town&version=v2")
        page.get_by_text("1 new place may be mapped wrongly").click()
        expect(page.get_by_text("doubled-road: Low Road")).to_be_visible()
        link = page.get_by_role("link", name="doubled-road").get_attribute("href")
        assert link.startswith("https://www.openstreetmap.org/?mlat=0.000000&mlon=9.")
