"""GraphQL and the dialect on roads, and their export as N-Triples."""

from collections import defaultdict

import graphql as gql
import pyoxigraph as ox
import pytest

import graphium
from graphium.analysis.query.dialect import ask
from graphium.analysis.query.files import opened, read_roads
from graphium.analysis.query.graphql import SCHEMA, execute
from graphium.analysis.query.limits import Limits
from graphium.analysis.query.planning import ENTITIES
from graphium.analysis.query.predicates import LINKS, VALUES
from graphium.analysis.query.roads import RoadSource
from graphium.conversion import write_graph
from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.batches import BATCH_ROWS
from graphium.rdf.loading import load, totals
from tests.support.queries import TOWN, bare
from tests.support.random_graphs import random_graph, stream_of

EVERYWHERE = "box(west: -180, south: -90, east: 180, north: 90"


@pytest.fixture(scope="module")
def town_file(tmp_path_factory):
    return TOWN.write(tmp_path_factory.mktemp("town") / "town.osm.pbf")


@pytest.fixture(scope="module")
def town(town_file):
    return read_roads([town_file])


@pytest.fixture(scope="module")
def high_street():
    return TOWN.segment("AB")["id"]


def data(roads, query, **variables):
    body, refusal = execute(roads, "v1", query, variables)
    assert refusal is None
    return body["data"]


def test_from_a_segment_to_its_turns_tags_and_restrictions(town, high_street):
    query = """query ($id: ID!, $no: Boolean = false) {
      version
      segment(id: $id) {
        __typename _uid_: id de: name(language: "de") fr: name(language: "fr") tag(key: "a b")
        tags @include(if: $no) { key }
        ... on Segment { endNode { id } }
        endNode { segments(offset: 3) { id } }
        turns { ...target access }
        forbiddenPaths { ids: toSegmentIds }
        records { layer }
      }
    }
    fragment target on Turn { to { name } node { id } }"""
    answer = data(town, query, id=high_street)
    turns = {turn["to"]["name"]: turn for turn in answer["segment"].pop("turns")}
    assert "PRIVATE_CAR" in turns["Middle"]["access"]
    assert turns[None]["access"] == ["PEDESTRIAN"]
    assert turns[None]["node"] == {"id": str(ord("B"))}
    segment = {
        "__typename": "Segment",
        "_uid_": str(high_street),
        "de": "Hochstraße",
        "fr": None,
        "tag": "c",
        "endNode": {"id": str(ord("B")), "segments": []},
        "forbiddenPaths": [{"ids": [str(TOWN.segment(name)["id"]) for name in ("BC", "CF")]}],
        "records": [],
    }
    assert answer == {"version": "v1", "segment": segment}


def test_roots(town, high_street):
    query = f"""{{
      segment(id: 1) {{ id }}  none: node(id: 1) {{ id }}
      segments(ids: [1, {high_street}, "{high_street}"]) {{ geometry }}
      node(id: {ord("A")}) {{ lon lat }}
      {EVERYWHERE}, first: 2, offset: 1) {{ name }}
      sea: box(west: -30, south: -30, east: -29, north: -29) {{ id }}
    }}"""
    answer = data(town, query)
    assert (answer["segment"], answer["none"], answer["sea"]) == (None, None, [])
    ((start, _),) = (segment["geometry"] for segment in answer["segments"])
    row = TOWN.segment("AB")
    assert start == list(answer["node"].values()) == [row["lons"][0] / 1e7, row["lats"][0] / 1e7]
    assert answer["box"] == [{"name": "Middle"}, {"name": "East"}]


def test_a_filter_gives_the_same_segments_whole_by_pages_and_within_other_roots(tmp_path):
    table, path = random_graph(BATCH_ROWS + 500), tmp_path / "roads.parquet"
    write_graph(stream_of(table), path)
    roads, rows = read_roads([path]), table.select(["id", "frc", "tunnel"]).to_pylist()
    right = [str(row["id"]) for row in rows if row["tunnel"] and row["frc"] < 2]
    where = 'where: "tunnel AND frc < 2"'

    def ids(root):
        return [each["id"] for each in data(roads, f"{{ found: {root} {{ id }} }}")["found"]]

    size = len(right) // 3 + 1
    pages = [ids(f"segments({where}, first: {size}, offset: {size * n})") for n in range(4)]
    assert [len(page) > 0 for page in pages] == [True, True, True, False]
    assert ids(f"segments({where})") == [id for page in pages for id in page] == right
    assert (
        ids(f"box(west: -180, south: -90, east: 180, north: 90, {where}, offset: 1)") == right[1:]
    )
    other = next(row["id"] for row in rows if not row["tunnel"])
    assert ids(f'segments(ids: ["{right[-1]}", "{other}", "{right[0]}"], {where})') == [
        right[-1],
        right[0],
    ]
    assert ids("segments(first: 1, offset: 1)") == [str(rows[1]["id"])]
    assert ids(f"segments(ids: [], {where})") == []


def test_links_agree_with_the_table(tmp_path):
    table = random_graph(300)
    write_graph(stream_of(table), tmp_path / "random.parquet")
    roads = read_roads([tmp_path / "random.parquet"])
    rows, at = roads.graph.table.to_pylist(), defaultdict(set)
    for row in rows:
        at[row["node_ids"][0]].add(row["id"])
        at[row["node_ids"][-1]].add(row["id"])
    fields = "id neighbours { id } successors { id } turns { from { id } to { id } toTow }"
    for row, found in zip(
        rows, data(roads, f"{{ {EVERYWHERE}) {{ {fields} }} }}")["box"], strict=True
    ):
        beside = (at[row["node_ids"][0]] | at[row["node_ids"][-1]]) - {row["id"]}
        assert [int(each["id"]) for each in found["neighbours"]] == sorted(beside)
        targets = [(turn["to_id"], turn["to_tow"]) for turn in row["connections"]]
        assert [(int(turn["to"]["id"]), turn["toTow"]) for turn in found["turns"]] == targets
        assert [int(each["id"]) for each in found["successors"]] == sorted(dict(targets))
        assert {turn["from"]["id"] for turn in found["turns"]} <= {str(row["id"])}


def test_graphql_fetches_level_by_level(town):
    levels = []

    class Watched(RoadSource):
        def fetch(self, wanted, budget):
            levels.append(sorted(wanted))
            return super().fetch(wanted, budget)

    data(Watched(town.graph), f"{{ {EVERYWHERE}) {{ a: name b: name turns {{ to {{ frc }} }} }} }}")
    assert levels == [["segment.name", "segment.turns"], ["turn.to"], ["segment.frc"]]


def test_introspection_gives_the_schema_and_each_field_has_a_predicate(town):
    told = gql.build_client_schema(data(town, gql.get_introspection_query()))
    assert gql.print_schema(told) == gql.print_schema(SCHEMA)
    fields = {f"{kind.lower()}.{name}" for kind in ENTITIES for name in told.type_map[kind].fields}
    assert fields == {*LINKS, *VALUES} - {"_xid_"}


def test_every_plain_field_has_its_declared_type(town):
    fields = SCHEMA.type_map["Segment"].fields.items()
    plain = [n for n, f in fields if gql.is_leaf_type(gql.get_named_type(f.type)) and n != "tag"]
    found = data(town, f"{{ {EVERYWHERE}) {{ {' '.join(plain)} }} }}")["box"]
    assert found[0]["length"] == TOWN.segment("AB")["length_cm"] / 100
    assert found[3]["accessBkw"] == ["PEDESTRIAN"]


def nested(field, times):
    return f"{{ {EVERYWHERE}) {{ {f'{field} {{' * times} id {'}' * times} }} }}"


def doubling(times):
    """Fragments, of which each uses the next twice."""
    step = "fragment f{0} on Segment {{ a: neighbours {{ ...f{1} }} b: neighbours {{ ...f{1} }} }}"
    steps = " ".join(step.format(number, number + 1) for number in range(times))
    return f"{{ segment(id: 1) {{ ...f0 }} }} {steps} fragment f{times} on Segment {{ id }}"


@pytest.mark.parametrize(
    ("query", "kind", "message", "position"),
    [
        ("{ segment(id: 1) {\n id ) }", InvalidInput, "line 2, column 5: Syntax Error", (2, 5)),
        ("{ segment(id: 1) { nam } }", InvalidInput, "Did you mean 'name'", (1, 20)),
        ('{ node(id: "x") { id } }', InvalidInput, "an id is a whole number", (1, 3)),
        ("query ($id: ID!) { node(id: $id) { id } }", InvalidInput, "$id", (1, 8)),
        ('{ segments(where: "tunel") { id } }', InvalidInput, "did you mean tunnel", (1, 3)),
        ("mutation { version }", InvalidInput, "mutation", (1, 1)),
        (f"{{ {EVERYWHERE}, first: -1) {{ id }} }}", InvalidInput, "negative", (1, 3)),
        ("{ box(west: 0, south: 2, east: 1, north: 1) { id } }", InvalidInput, "south", (1, 3)),
        (nested('lineage(version: "a") { by } startNode', 1), InvalidInput, "ask a server", (1, 3)),
        (nested("neighbours", 16), TooLarge, "16 levels", (1, 3)),
        (nested("neighbours", 15), TooLarge, "8 MB", (1, 3)),
        (doubling(14), TooLarge, "2,000 fields", (1, 3)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_graphql_refusals(town, query, kind, message, position):
    body, refusal = execute(town, "v1", query)
    assert type(refusal) is kind
    assert message in str(refusal)
    assert list(body) == ["errors"]
    assert tuple(body["errors"][0]["locations"][0].values()) == position


@pytest.mark.parametrize("limits", [Limits(seconds=-1), Limits(megabytes=0.001)])
def test_introspection_has_limits_too(town, limits):
    assert (
        type(execute(town, "v1", gql.get_introspection_query(), limits=limits).refusal) is TooLarge
    )


def test_the_dialect_on_roads(town, high_street):
    query = (
        "{ me(_xid_: node.65) { node.segments { segment.name.de segment.tag.x node.lon _xid_ } } }"
    )
    name = f"segment.{high_street}"
    segment = {"_uid_": name, "segment.name.de": "Hochstraße", "_xid_": name}
    assert ask(town, query) == {"me": [{"_uid_": "node.65", "node.segments": [segment]}]}
    for missing in ("1", "node.1", f"turn.{high_street}.99"):
        assert ask(town, f"{{ me(_xid_: {missing}) }}") == {"me": []}
    with pytest.raises(InvalidInput, match=r"did you mean segment\.name"):
        ask(town, f"{{ me(_xid_: {high_street}) {{ segment.nam }} }}")
    with pytest.raises(InvalidInput, match="an id on roads looks like"):
        ask(town, "{ me(_xid_: m.06pj8) }")


def test_an_export_is_standard_and_answers_like_the_roads(town, town_file, tmp_path):
    exported = tmp_path / "town.nt"
    graphium.convert([town_file], exported)
    triples = set(ox.parse(path=exported))
    assert len(triples) == totals(load([exported])).triples
    values = {each.predicate.value.split(":")[-1]: each.object for each in triples}
    assert values["segment.tag.a%20b"].value == "c"
    assert values["segment.length"].datatype.value.endswith("#double")
    assert values["path.toSegmentIds"].value.split()[0] == str(TOWN.segment("BC")["id"])
    fields = """segment.name segment.name.de segment.tag.highway segment.formOfWay
        segment.startNode { _xid_ node.segments { _xid_ } } segment.endNode { _xid_ }
        segment.turns { _xid_ turn.from { _xid_ } turn.to { _xid_ } turn.node { _xid_ } }"""
    with opened(exported) as rdf:
        for id in town.graph.table["id"].to_pylist():
            query = f"{{ me(_xid_: segment.{id}) {{ {fields} }} }}"
            assert bare(ask(rdf, query)) == bare(ask(town, query))
