"""An incremental conversion gives the rows and findings of a full one."""

import re
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc
import pytest

from graphium.graph.columnar.plain import differ
from graphium.graph.geometry.area import parse_area
from graphium.models.versions import EDIT_CONFLICT
from graphium.osm.findings import EXAMPLES
from graphium.osm.incremental import FindingsByObject, ObjectIds, convert_changes, summarise
from graphium.osm.input.extract import KINDS, read_whole
from graphium.osm.input.files import examine
from graphium.osm.input.merging import last_states
from graphium.osm.input.snapshot import merge
from graphium.osm.reader import graph_of
from graphium.util.progress import silent
from tests.support.edited_maps import EditedMap
from tests.support.maps import Map, read_graph, save_opl

SOME_TYPES = ["residential", "primary", "footway", "shuttle_train"]


class State:
    """A `MapView` of a map and perhaps a file of private edits, with their full conversion."""

    def __init__(self, *paths, **options):
        with ExitStack() as stack:
            self.extracts = [read_whole(examine(path, stack), silent) for path in paths]
        states = (last_states(self.extracts, kind) for kind in KINDS)
        self.tables = [table.take(rows).drop_columns("version") for table, rows in states]
        self.options = options
        self.graph, findings = read_graph(*paths, edits_count=len(paths) - 1, **options)
        self.findings = [each for each in findings if each.reason != EDIT_CONFLICT]

    def nodes(self, ids):
        return with_ids(self.tables[0], ids).filter(pc.field("visible"))

    def ways(self, ids):
        return with_ids(self.tables[1], ids)

    def restrictions(self, ids):
        return with_ids(self.tables[2], ids)

    def ways_at(self, node_ids):
        ways = self.tables[1]
        is_asked = np.isin(pc.list_flatten(ways["nodes"]), node_ids)
        return ways["id"].take(pc.list_parent_indices(ways["nodes"]).filter(is_asked)).to_numpy()

    def restrictions_naming(self, way_ids):
        asked = {f"w{id}" for id in way_ids}
        naming = [
            row["id"]
            for row in self.tables[2].to_pylist()
            if asked.intersection(re.split("[,@]", row["members"] or ""))
        ]
        return np.array(naming, np.int64)

    def findings_table(self):
        findings = FindingsByObject()
        graph_of(merge(list(self.extracts)), findings)
        return findings.table()


def with_ids(table, ids):
    return table.filter(np.isin(table["id"], ids))


def differing(old, new):
    """Return the ids of the rows that are in one table alone, or differ between the two."""
    old_ids, new_ids = old["id"].to_numpy(), new["id"].to_numpy()
    old, new = (with_ids(old, new_ids).combine_chunks(), with_ids(new, old_ids).combine_chunks())
    pairs = zip(old.columns, new.columns, strict=True)
    unlike = np.any([differ(a.combine_chunks(), b.combine_chunks()) for a, b in pairs], axis=0)
    return np.union1d(np.setxor1d(old_ids, new_ids), old["id"].to_numpy()[unlike])


def changes(before, after):
    touched = ObjectIds(*map(differing, before.tables, after.tables))
    return convert_changes(before, after, touched, **after.options)


def follow(states):
    """Convert the change from each state to the next, and compare that with full conversions."""
    table = None
    for before, after in pairwise(states):
        changed = changes(before, after)
        assert changed.rows == with_ids(after.graph, differing(before.graph, after.graph))
        gone = np.setdiff1d(before.graph["id"], after.graph["id"])
        assert changed.removed.tolist() == gone.tolist()
        table = changed.findings.applied_to(before.findings_table() if table is None else table)
        assert summarise(table) == after.findings
    assert table == after.findings_table()
    return after


def random_states(folder, seed, steps, share=None, types=None):
    town = EditedMap(seed, size=40)
    options = {"bounds": share and parse_area(town.box(share)), "highway_types": types}
    for _ in range(steps + 1):
        town.edit(11)
        town.edit(1, private=True)
        paths = town.write(folder / "map.osm.pbf"), town.write_private(folder / "own.osc")
        yield State(*paths, **options)


@pytest.mark.parametrize(
    ("seed", "share", "types"),
    [(1, None, None), (2, None, None), (3, 0.6, None), (4, None, SOME_TYPES)],
)
def test_random_edits(tmp_path, seed, share, types):
    last = follow(random_states(tmp_path, seed, 6, share, types))
    assert any(last.graph["forbidden_paths"].to_pylist())
    assert any(finding.count > EXAMPLES for finding in last.findings)


CROSSING = """
  N
W-X-E
  S
"""
THROUGH = {"WXE": "", "NXS": ""}
LONG_ROAD = """
A-B-C-D-E-F-G
        H
"""
PIECES = dict.fromkeys(["AB", "BCDEF", "FG", "EH"], "")
ONLY_ON = ("AB", "BCDEF", "FG", "restriction=only_straight_on")
NO_WAY_BACK = ("AB", "A", "AB", "restriction=no_u_turn")

TRAPS = {
    "a neighbour closes along its way": (
        Map(CROSSING, THROUGH),
        Map(CROSSING, THROUGH | {"NXS": "oneway=-1"}),
    ),
    "a neighbour closes against its way": (
        Map(CROSSING, THROUGH),
        Map(CROSSING, THROUGH | {"NXS": "oneway=yes"}),
    ),
    "a neighbour becomes a train, with the same access": (
        Map(CROSSING, THROUGH | {"NXS": "highway=motorway, oneway=no"}),
        Map(CROSSING, THROUGH | {"NXS": "route=shuttle_train"}),
    ),
    "a neighbour gains a segment with the ends of another": (
        Map("A-B-C-D-E-F", {"AB": "", "BCDB": ""}),
        Map("A-B-C-D-E-F", {"AB": "", "BCDBEFB": ""}),
    ),
    "a segment keeps its id at other ends": (  # the ends NY and YR have one hash
        Map("A-N-Y-R-B", {"AN": "", "NY": "", "RB": ""}),
        Map("A-N-Y-R-B", {"AN": "", "YR": "", "RB": ""}),
    ),
    "a neighbour moves into the bounds": (
        Map("A---B\n\n      C", {"AB": "", "BC": ""}),
        Map("A---B\n\nC", {"AB": "", "BC": ""}),
        "8.9,-1,9.001,1",
    ),
    "a distant side road closes, and the from way has another restriction": (
        Map(LONG_ROAD, PIECES, restrictions=[ONLY_ON, NO_WAY_BACK]),
        Map(LONG_ROAD, PIECES | {"EH": "highway=footway"}, restrictions=[ONLY_ON, NO_WAY_BACK]),
    ),
    "a node with a finding leaves the roads": (
        Map(CROSSING, {"WXE": ""}, {"E": "barrier=moat"}),
        Map(CROSSING, {"WX": ""}, {"E": "barrier=moat"}),
    ),
    "a missing node comes back, and makes a junction": (
        Map(CROSSING.replace("N", " "), {"WXE": "", "NX": ""}),
        Map(CROSSING, {"WXE": "", "NX": ""}),
    ),
    "the only road of its region is deleted": (
        Map("A-B C-D", {"AB": "", "CD": ""}),
        Map("A-B C-D", {"AB": ""}),
    ),
}


def drawn_states(folder, one, other, box=None):
    bounds = box and parse_area(box)
    one, other = (State(each.write(folder / "map.osm.pbf"), bounds=bounds) for each in (one, other))
    return one, other, one


@pytest.mark.parametrize("name", TRAPS)
def test_rare_changes_and_their_undoing(tmp_path, name):
    states = drawn_states(tmp_path, *TRAPS[name])
    assert states[0].graph != states[1].graph
    follow(states)


def test_objects_that_are_touched_but_the_same_change_nothing(tmp_path):
    state = State(EditedMap(5, size=12).write(tmp_path / "map.osm.pbf"))
    everything = [table["id"].to_numpy()[::-1] for table in state.tables]
    for touched in (everything, [ids[:0] for ids in everything]):
        changed, table = convert_changes(state, state, ObjectIds(*touched)), state.findings_table()
        assert changed.rows == state.graph[:0]
        assert len(changed.removed) == 0
        assert changed.findings.applied_to(table) == table


def test_what_is_read_does_not_grow_with_the_map(tmp_path):
    class Watched(State):
        def ways(self, ids):
            read.update(ids.tolist())
            return super().ways(ids)

    def road(tags):
        nodes = [f"n{id} x{id / 1000} y0" for id in range(1, 1001)]
        ways = [f"w{id} Thighway={tags.get(id, 'road')} Nn{id},n{id + 1}" for id in range(1, 1000)]
        return Watched(save_opl(tmp_path / "road.osm.pbf", "\n".join(nodes + ways)))

    read = set()
    assert changes(road({}), road({500: "path"})).rows["way_id"].to_pylist() == [499, 500, 501]
    assert read == set(range(497, 504))
