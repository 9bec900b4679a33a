"""The screen Query, and the other screens for a graph of RDF."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.queries import DIRECTOR, FILMS, TOWN, saved
from tests.system.console.browser import PHONE, press, visit


@pytest.fixture(scope="module")
def home(shared_site):
    central = shared_site.central()
    central.client.import_version(TOWN.write(shared_site.folder / "town.osm"), "town", "v1")
    central.client.import_version(saved(shared_site.folder, FILMS), "films", "v1")
    return central.url.removesuffix("api")


def test_graphql_with_its_schema_variables_and_errors(browser, home):
    with visit(browser, home) as page:
        page.goto("#/query?graph=town")
        editor, answer = page.get_by_role("textbox", name="Query"), page.get_by_label("Answer")
        press(page, "Run")
        expect(answer).to_contain_text('"name": "Middle"')
        expect(page.get_by_text("segments(ids: [ID!]!): [Segment!]!")).to_be_visible()

        editor.fill("query ($id: ID!) {\n  segment(id: $id) { wayID } }")
        editor.press("Control+Enter")
        expect(answer).to_contain_text("Did you mean 'wayId'")
        press(answer, "Line 2, column 22")
        page.keyboard.type("tags { value }")
        page.get_by_label("Variables").fill(f'{{"id": {TOWN.segment("AB")["id"]}}}')
        press(page, "Run")
        expect(answer).to_contain_text("Hochstraße")


def test_an_address_holds_the_query_and_a_phone_shows_its_answer(browser, home):
    with visit(browser, home, size=PHONE) as page:
        page.goto("#/query?graph=town")
        editor = page.get_by_role("textbox", name="Query")
        editor.fill("{ version } # 1 & 2")
        expect(page).to_have_url(re.compile("version=v1.*query=.*%26"))
        shared = page.url
        editor.fill("{ other }")
        expect(page).to_have_url(re.compile("other"))
        page.goto(shared)
        expect(editor).to_have_value("{ version } # 1 & 2")
        editor.press("Control+Enter")
        expect(page.get_by_text('"version": "v1"')).to_be_in_viewport()


def test_rdf_has_the_dialect_and_no_map(browser, home):
    with visit(browser, home) as page:
        page.goto("#/versions?graph=films")
        expect(page.get_by_text("8 triples")).to_be_visible()
        page.goto("#/map?graph=films")
        expect(page.get_by_text("films holds RDF")).to_be_visible()
        page.get_by_role("link", name="Ask a query").click()
        editor, answer = page.get_by_role("textbox", name="Query"), page.get_by_label("Answer")
        editor.fill("{ me(")
        press(page, "Run")
        expect(answer.get_by_role("button", name="Line 1, column 6")).to_be_visible()
        editor.fill(DIRECTOR)
        press(page, "Run")
        expect(answer).to_contain_text('"name.en": "Jaws"')
