"""A character is about 5.6 m wide and high. Other letters in the new map are other OSM nodes."""

import json
from dataclasses import replace

import pyarrow as pa
import pytest

from graphium import diff
from graphium.errors import InvalidInput
from graphium.graph.lineage import PLACES, TURNS, carry, carry_turns, trace
from tests.support.maps import Map

STEP = 0.00005
ONE_WAY = "highway=primary, oneway=yes"


def drawn(*lines, restrictions=(), origin=(9.0, 0.0), **ways):
    drawing = "\n".join(f".{line}" for line in lines)
    return Map(drawing, ways, restrictions=list(restrictions), origin=origin, step=STEP)


def redrawn(*lines, north=2.0, origin=(9.0, 0.0), **ways):
    """Return a map that lies some metres further north, and whose ways have other ids."""
    others = dict.fromkeys(["01", "02", "03", "04"], "highway=proposed")
    origin = (origin[0], origin[1] + north / 110_574)
    return drawn(*lines, *[""] * 30, "01234", origin=origin, **others, **ways)


def names(town):
    return {row["id"]: name for name, row in town.segments.items()}


def successors(old, new):
    """Return each old segment's successors in order, with "-" before those that flipped."""
    found = {name: [] for name in old.segments}
    for link in trace(old.graph(), new.graph()).to_pylist():
        known = found[names(old)[link["old_id"]]]
        name = link["new_id"] and "-" * link["flipped"] + names(new)[link["new_id"]]
        if name and known[-1:] != [name]:
            known.append(name)
    return {name: " ".join(known) for name, known in found.items()}


def carried(old, new, name, tow, start, end):
    place = pa.table([[old.segment(name)["id"]], [tow], [start], [end]], PLACES)
    result = carry(place, trace(old.graph(), new.graph()))
    places = [
        (names(new)[segment], tow, round(start, 2), round(end, 2))
        for _, segment, tow, start, end in map(dict.values, result.places.to_pylist())
    ]
    return places, [(round(r["start"], 2), round(r["end"], 2)) for r in result.lost.to_pylist()]


def carried_turn(old, new, source, from_tow, target, to_tow):
    turn = [[old.segment(source)["id"]], [from_tow], [old.segment(target)["id"]], [to_tow]]
    result = carry_turns(pa.table(turn, TURNS), trace(old.graph(), new.graph()), new.graph())
    assert len(result.places) + len(result.lost) == 1
    return [
        (names(new)[source], from_tow, names(new)[target], to_tow)
        for _, source, from_tow, target, to_tow in map(dict.values, result.places.to_pylist())
    ]


LINE = "A---------B---------C"
STRAIGHT = drawn(LINE, ABC="")
JUNCTION = drawn(LINE, "", "", "", "          D", ABC="", BD="")


def test_records_follow_a_split_and_a_merge():
    assert carried(STRAIGHT, JUNCTION, "ABC", True, 0.25, 1.0) == (
        [("AB", True, 0.5, 1.0), ("BC", True, 0.0, 1.0)],
        [],
    )
    assert carried(JUNCTION, STRAIGHT, "BC", None, 0.0, 1.0) == ([("ABC", None, 0.5, 1.0)], [])
    assert carried(JUNCTION, STRAIGHT, "BD", False, 0.3, 0.3) == ([], [(0.3, 0.3)])


def test_a_place_at_a_split_does_not_spill_over():
    assert carried(STRAIGHT, JUNCTION, "ABC", True, 0.5, 0.5) == ([("AB", True, 1.0, 1.0)], [])
    assert carried(STRAIGHT, JUNCTION, "ABC", True, 0.0, 0.500001) == ([("AB", True, 0, 1)], [])


def test_a_reversal_flips_direction_and_shares():
    backwards = drawn(LINE, CBA="")
    assert carried(STRAIGHT, backwards, "ABC", True, 0.1, 0.3) == ([("CBA", False, 0.7, 0.9)], [])
    assert carried(STRAIGHT, backwards, "ABC", None, 0.0, 0.0) == ([("CBA", None, 1.0, 1.0)], [])


def test_the_part_of_a_road_that_is_gone_is_lost():
    shorter = drawn(LINE, AB="")
    assert carried(STRAIGHT, shorter, "ABC", True, 0.25, 0.75) == (
        [("AB", True, 0.5, 1.0)],
        [(0.5, 0.75)],
    )


def test_unknown_ids_are_lost_and_bad_shares_refused():
    lineage = trace(STRAIGHT.graph(), JUNCTION.graph())
    result = carry(pa.table([[7], [None], [0.2], [0.4]], PLACES), lineage)
    assert (len(result.places), result.lost.to_pylist()) == (
        0,
        [{"row": 0, "start": 0.2, "end": 0.4}],
    )
    with pytest.raises(InvalidInput, match="start"):
        carry(pa.table([[7], [None], [0.4], [0.2]], PLACES), lineage)


def test_a_way_that_bends_at_a_new_junction_is_followed():
    before = drawn("", "", "", "", "", "", "A" + " " * 39 + "C", AC="")
    after = drawn(" " * 20 + "B     D", *[""] * 5, "A" + " " * 39 + "C", ABC="", BD="")
    assert successors(before, after) == {"AC": "AB BC"}


def test_a_reversed_loop_keeps_its_id_but_flips():
    loop = ("A----B", "", "", "D----C")
    before, after = drawn(*loop, ABCDA=""), drawn(*loop, ADCBA="")
    assert before.segment("ABCDA")["id"] == after.segment("ADCBA")["id"]
    assert successors(before, after) == {"ABCDA": "-ADCBA"}


def test_a_roundabout_may_start_elsewhere_or_be_redrawn():
    ring = (
        "    A----B",
        "",
        "",
        "H            C",
        "",
        "",
        "",
        "G            D",
        "",
        "",
        "    F----E",
    )
    tags = "junction=roundabout"
    before = drawn(*ring, ABCDEFGHA=tags)
    after = drawn(*ring, EFGHABCDE=tags)
    assert carried(before, after, "ABCDEFGHA", True, 0.1, 0.2)[0] == [("EFGHABCDE", True, 0.6, 0.7)]
    after = redrawn(*map(str.lower, ring), efghabcde=tags)
    [(_, tow, start, end)], lost = carried(before, after, "ABCDEFGHA", True, 0.1, 0.2)
    assert (tow, start, end, lost) == (
        True,
        pytest.approx(0.6, abs=0.03),
        pytest.approx(0.7, abs=0.03),
        [],
    )


@pytest.mark.parametrize("origin", [(9.0, 0.0), (179.9995, -17.0), (15.0, 60.0)])
def test_a_redrawn_road_is_matched_from_end_to_end(origin):
    before = replace(STRAIGHT, origin=origin)
    after = redrawn(" a-----b-------------c", north=6, origin=origin, cba="")
    assert carried(before, after, "ABC", True, 0.0, 1.0) == ([("cba", False, 0.0, 1.0)], [])


def test_a_redrawn_junction_keeps_its_turns():
    after = redrawn("a----------b--------c", "", "", "", "           d", abc="", db="")
    assert successors(JUNCTION, after) == {"AB": "ab", "BC": "bc", "BD": "-db"}
    assert carried_turn(JUNCTION, after, "AB", True, "BD", True) == [("ab", True, "db", False)]


def test_carriageways_never_change_places():
    before = drawn(LINE, "", "D---------E---------F", ABC=ONE_WAY, FED=ONE_WAY)
    after = redrawn(LINE.lower(), "", "d---------e---------f", north=10, abc=ONE_WAY, fed=ONE_WAY)
    assert successors(before, after) == {"ABC": "abc", "FED": "fed"}
    only_one = redrawn("", "", "d---------e---------f", north=10, fed=ONE_WAY)
    assert successors(before, only_one) == {"ABC": "", "FED": "fed"}


def test_a_road_that_becomes_two_carriageways_picks_neither():
    before = drawn("", LINE, ABC="highway=primary")
    after = redrawn(LINE.lower(), "", "d---------e---------f", north=0, abc=ONE_WAY, fed=ONE_WAY)
    assert successors(before, after) == {"ABC": ""}


def test_a_road_that_is_gone_does_not_land_on_its_neighbour():
    before = drawn(LINE, "D---------E---------F", ABC="", DEF="")
    assert successors(before, drawn("", "D---------E---------F", DEF="")) == {
        "ABC": "",
        "DEF": "DEF",
    }
    nearer = redrawn("", "d---------e---------f", north=0.5, fed="")
    assert successors(before, nearer) == {"ABC": "", "DEF": "-fed"}
    between = redrawn("", "d---------e---------f", north=3, fed="")
    assert successors(before, between) == {"ABC": "", "DEF": ""}


@pytest.mark.parametrize(
    "other", ["highway=cycleway", "highway=service", "name=Low Road", "bridge=yes", "tunnel=yes"]
)
def test_another_road_beside_one_that_is_gone_is_no_successor(other):
    before = drawn(LINE, ABC="name=High Road")
    assert successors(before, redrawn(LINE.lower(), north=6, abc=other)) == {"ABC": ""}


def test_a_bridge_stays_apart_from_the_road_right_under_it():
    before = drawn(LINE, ABC="", DEF="bridge=yes, layer=1")
    after = redrawn(LINE.lower(), north=0, abc="")
    for upper, lower in zip("DEF", "ABC", strict=True):
        before.locations[upper] = before.locations[lower]
    assert successors(before, after) == {"ABC": "abc", "DEF": ""}


def test_a_road_that_crosses_is_no_successor():
    before = drawn(*[""] * 5, LINE, ABC="")
    assert successors(before, redrawn("     a", *[""] * 9, "     b", ab="")) == {"ABC": ""}


def test_an_equal_id_on_another_road_means_nothing():
    elsewhere = replace(STRAIGHT, origin=(9.0, 0.01))
    assert elsewhere.segment("ABC")["id"] == STRAIGHT.segment("ABC")["id"]
    assert successors(STRAIGHT, elsewhere) == {"ABC": ""}
    before = drawn(LINE, "", "D---------E---------F", ABC="", DEF="")
    swapped = drawn("D---------E---------F", "", LINE, ABC="", DEF="")
    assert successors(before, swapped) == {"ABC": "DEF", "DEF": "ABC"}


BANNED = replace(JUNCTION, restrictions=[("BD", "B", "ABC", "restriction=no_left_turn")])


def test_turns_follow_their_junction_or_are_lost():
    split = drawn("A----E----B---------C", "", "", "", "          D", AE="", EBC="", BD="")
    assert carried_turn(JUNCTION, split, "AB", True, "BD", True) == [("EB", True, "BD", True)]
    assert carried_turn(JUNCTION, STRAIGHT, "AB", True, "BC", True) == []
    assert carried_turn(JUNCTION, JUNCTION, "AB", False, "BD", True) == []


def counts(old, new):
    summary = diff(old.graph(), new.graph()).summary.model_dump(by_alias=False)
    return {k: v for k, v in summary.items() if v and isinstance(v, int) and "segments" not in k}


def test_a_diff_counts_each_kind_of_change():
    assert counts(JUNCTION, JUNCTION) == {}
    assert counts(STRAIGHT, drawn(LINE, CBA="")) == {}
    assert counts(STRAIGHT, redrawn(LINE.lower(), abc="")) == {"reshaped": 1}
    u_turn = {"turns_added": 1, "turns_removed": 1}  # at the new and the old dead end
    assert counts(STRAIGHT, drawn(LINE, AB="")) == {"reshaped": 1} | u_turn
    assert counts(STRAIGHT, drawn(LINE, ABC="surface=gravel")) == {"retagged": 1}
    turns = sum(len(row["connections"]) for row in JUNCTION.segments.values())
    turns -= len(STRAIGHT.segment("ABC")["connections"])
    assert counts(STRAIGHT, JUNCTION) == {"added": 1, "split": 1, "turns_added": turns}
    assert counts(JUNCTION, STRAIGHT) == {"removed": 1, "merged": 1, "turns_removed": turns}
    assert counts(JUNCTION, BANNED) == {"turns_changed": 1}


def test_a_diff_notices_a_forbidden_path_but_not_its_split():
    lines = ("A---B---C---D---E", "", "", "    F       G")
    rule = ("AB", "BCD", "DE", "restriction=no_straight_on")
    plain = drawn(*lines, AB="", BCD="", DE="", BF="", DG="")
    ruled = replace(plain, restrictions=[rule])
    assert counts(ruled, plain) == {"forbidden_paths_removed": 1}
    split = drawn(
        *lines,
        AB="",
        BC="",
        DE="",
        BF="",
        DG="",
        CD="",
        restrictions=[(rule[0], "BC CD", *rule[2:])],
    )
    assert set(counts(ruled, split)) == {"split", "turns_added"}


def test_json_and_geojson_list_the_changes():
    after = replace(JUNCTION, ways={"ABC": 'name=The "Long" Way', "BD": ""})
    found = diff(STRAIGHT.graph(), after.graph())
    document = json.loads(b"".join(found.json()))
    assert document["summary"] == found.summary.model_dump()
    assert document["split"][0]["newIds"] == [after.segment(name)["id"] for name in ("AB", "BC")]
    assert document["retagged"][0]["fields"]["name"] == {"before": None, "after": 'The "Long" Way'}
    features = json.loads(b"".join(found.geojson()))["features"]
    assert len(features) == sum(len(each) for each in document.values() if isinstance(each, list))
    shapes = {f["properties"]["change"]: f["geometry"]["coordinates"] for f in features}
    assert shapes["added"] == [list(after.locations[node]) for node in "BD"]
    turns = [f["geometry"] for f in features if f["properties"]["change"] == "turn added"]
    assert {tuple(turn["coordinates"]) for turn in turns} == {after.locations[n] for n in "BD"}
