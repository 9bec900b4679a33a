"""An incremental conversion gives the rows and findings of a full one."""

import re
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pyarrow as pa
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
from tests.support.maps import read_graph, save_opl
from tests.support.needs import real_data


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


def test_twelve_months_of_andorra():
    months = [*(f"2016-{month:02}" for month in range(2, 13)), "2017-01", "2017-02"]
    follow(State(real_data(f"osm/series/andorra-{month}-01.osm.pbf")) for month in months)
