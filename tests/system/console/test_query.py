"""The screen Query, and the other screens for a graph of RDF."""

import csv
import json
import re
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support.maps import Map
from tests.support.queries import DIRECTOR, FILMS, TOWN, saved
from tests.system.console.browser import PHONE, expect_colour, press, visit

FORMULA = '=SUM(1,"<b>")'
LANE = Map("A---B", {"AB": {"name": FORMULA}})


@pytest.fixture(scope="module")
def home(shared_site):
    central = shared_site.central()
    central.client.import_version(LANE.write(shared_site.folder / "lane.osm"), "town", "v0")
    central.client.import_version(TOWN.write(shared_site.folder / "town.osm"), "town", "v1")
    central.client.import_version(saved(shared_site.folder, FILMS), "films", "v1")
    return central.url.removesuffix("api")


def test_graphql_with_its_schema_variables_and_errors(browser, home):
    with visit(browser, home) as page:
        page.goto("#/query?graph=town")
        editor, answer = page.get_by_role("textbox", name="Query"), page.get_by_label("Answer")
        press(page, "Run")
        expect(answer).to_contain_text('"name": "Middle"')
        expect(page.get_by_text("segment(id: ID!): Segment")).to_be_visible()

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
        press(answer, "Table")
        expect(answer.locator("tbody td", has_text="Steven")).to_have_count(2)

        predicates = page.get_by_role("region", name="Predicates")
        expect(predicates.locator("tbody tr")).to_have_text(
            ["by2", "directed2", "name.de1", "name.en3"]
        )
        predicates.get_by_role("searchbox").fill(".DE")
        expect(predicates.locator("tbody tr")).to_have_count(1)
        predicates.get_by_role("button").press("Enter")
        expect(answer).to_contain_text("Der weiße Hai")


def ask(page, query):
    editor = page.get_by_role("textbox", name="Query")
    editor.fill(query)
    editor.press("Control+Enter")
    return page.get_by_role("region", name="Answer")


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").press("Enter")
    return download.value.suggested_filename, download.value.path().read_text("utf-8-sig")


def test_an_answer_as_a_table_a_map_and_a_file_on_a_phone(browser, home):
    clipboard = ["clipboard-read", "clipboard-write"]
    with visit(browser, home, size=PHONE, permissions=clipboard) as page:
        page.goto("#/query?graph=town&version=v0")
        answer = ask(page, '{ search(text: "way/1") { id name tags { key } endNode { lon } } }')
        expect(answer.get_by_role("button", name="Copy")).to_be_in_viewport()
        name, text = downloaded(page)
        assert (name, json.loads(text)["data"]["search"][0]["name"]) == ("town-v0.json", FORMULA)
        press(answer, "Copy")
        expect(page.get_by_text("Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()") == text

        answer.get_by_role("button", name="Table").press("Enter")
        headings = ["search.id", "search.name", "search.endNode.lon", "search.tags.key"]
        expect(answer.locator("th")).to_have_text(headings)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]
        id_ = str(LANE.segment("AB")["id"])
        assert list(csv.reader(downloaded(page)[1].splitlines())) == [
            headings,
            *([id_, "'" + FORMULA, "9.004", key] for key in ("highway", "name")),
        ]

        answer.get_by_role("button", name="Map").press("Enter")
        page.locator(".canvas").scroll_into_view_if_needed()
        expect_colour(page, "2470e0")
        (line,) = json.loads(downloaded(page)[1])["features"]
        assert line["geometry"]["coordinates"] == [list(LANE.locations[n]) for n in "AB"]
        page.locator(".canvas canvas").press("Enter")
        expect(page).to_have_url(re.compile(f"#/map.*version=v0.*segment={id_}"))


def test_an_answer_stays_with_its_version_and_the_address_with_the_query(browser, home):
    with visit(browser, home) as page:
        page.goto("#/query?graph=town")
        query = "{ a: version # 100% & more\n}"
        answer = ask(page, query)
        expect(answer).to_contain_text('"a": "v1"')
        page.get_by_label("Version", exact=True).select_option("v0")
        expect(answer).to_have_text("Run the query to see its answer on v0.")
        page.reload()
        expect(page.get_by_role("textbox", name="Query")).to_have_value(query)

        held = []
        page.route("**/graphql/**/v0", lambda route: held.append(route))
        press(page, "Run")
        expect(answer).to_contain_text("Running")
        page.get_by_label("Version", exact=True).select_option("v1")
        expect(answer).to_have_text("Run the query to see its answer on v1.")


def test_errors_end_a_run_and_point_at_their_place(browser, home):
    with visit(browser, home) as page:
        page.goto("#/query?graph=town")
        query = '{\n  search(text: "🚗") { id }'
        answer = ask(page, query)
        answer.get_by_role("button", name="Line 2").press("Enter")
        page.keyboard.type("}")
        expect(page.get_by_role("textbox", name="Query")).to_have_value(query + "}")

        for status, body in enumerate(["{}", '{"errors": [{}]}', "<html>"], 502):
            page.route("**/graphql/**", partial(refuse, status, body), times=1)
            press(page, "Run")
            expect(answer).to_have_text(f"The reply had the status {status}")


def refuse(status, body, route, request=None):
    """As a proxy does."""
    route.fulfill(status=status, body=body)
