"""Finding a street by its name or ref."""

from itertools import cycle

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphium.errors import InvalidInput, TooLarge
from graphium.graph.streets import find_streets, street_index
from tests.support.maps import Map

TOWN = Map(
    """
    A-B-C D-E                     F--G
      |
      H--I--J--K--L--M---N
    """,
    ways={
        "ABC": {"name": "Hauptstraße"},
        "DE": {"name": "Hauptstrasse"},
        "FG": {"name": "Hauptstraße"},
        "BH": {"name": "Alte Hauptstraße", "alt_name": "Ringweg;Alte Hauptstr"},
        "HI": {"name": "Triq Ħal Għargħur", "ref": "A 5;E35"},
        "IJ": {"name": "Тверская улица", "name:en": "Tverskaya Street", "ref": "A 5"},
        "JK": {"name": "Avinguda de Sant Julià", "ref": "A 5"},
        "KL": {"ref": "A 57", "name:etymology": "Nobody"},
        "LM": {"name": "中山路"},
        "MN": {"name": "Rue de l’Église"},
    },
)
GRAPH = TOWN.graph()
INDEX = street_index(GRAPH)


def ways(text, **options):
    names = list(TOWN.ways)
    found = find_streets(GRAPH, INDEX, text, **options)
    return [" ".join(names[id - 1] for id in street.way_ids) for street in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HAUPTSTRASSE", ["ABC DE", "FG", "BH"]),
        ("haupt straße", ["ABC DE", "FG", "BH"]),
        ("Hauptstr.", ["BH", "ABC DE", "FG"]),
        ("ringweg", ["BH"]),
        ("hal gharghur", ["HI"]),
        ("тверская", ["IJ"]),
        ("tverskaya street", ["IJ"]),
        ("Avinguda Julia", ["JK"]),
        ("中山", ["LM"]),
        ("rue de l'eglise", ["MN"]),
        ("a5", ["HI IJ JK", "KL"]),
        ("E 35", ["HI"]),
        ("way/3", ["FG"]),
        ("https://www.openstreetmap.org/way/3#map=19/1/2", ["FG"]),
        (str(TOWN.segment("MN")["id"]), ["MN"]),
        ("way/99", []),
        ("9" * 19, []),
        ("nobody", []),
        ("%", []),
    ],
)
def test_what_people_type(text, expected):
    assert ways(text) == expected


def test_the_nearest_of_equal_matches_comes_first():
    assert ways("hauptstraße", near=TOWN.locations["G"], limit=2) == ["FG", "ABC DE"]


def test_a_street_is_described():
    (street,) = find_streets(GRAPH, INDEX, "A 5", limit=1)
    assert (street.name, street.ref, street.street_type) == (None, "A 5", "residential")
    assert street.box == (*TOWN.locations["H"], *TOWN.locations["K"])
    assert (street.lon, street.lat) in (TOWN.locations["I"], TOWN.locations["J"])
    assert street.kilometres == pytest.approx(1.002)


def test_a_graph_without_names_is_searched_by_way():
    graph = Map("A-B", ways={"AB": ""}).graph()
    assert find_streets(graph, street_index(graph), "main") == []
    assert len(find_streets(graph, street_index(graph), "way/1")) == 1


def test_an_empty_or_endless_text_is_refused():
    with pytest.raises(InvalidInput, match="name or ref"):
        ways("  ")
    with pytest.raises(TooLarge, match="300 characters"):
        ways("a" * 301)


@given(st.lists(st.text("aÄbßçø1 -'Яя", min_size=1).filter(lambda t: t.strip(" -'")), min_size=1))
def test_every_name_finds_its_segment_in_any_letter_case(names):
    named = zip(GRAPH.to_pylist(), cycle(names))
    rows = [row | {"name": name, "tags": []} for row, name in named]
    graph = pa.Table.from_pylist(rows, GRAPH.schema)
    index = street_index(graph)
    for row in rows:
        found = find_streets(graph, index, row["name"].upper())
        assert any(row["id"] in each.segment_ids for each in found)
