"""What is computed from the changed rows of two versions equals what all their rows give."""

from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from central_server.derived.reverse_patches import Tracing, trace_all
from graphium.checks.judging import judge
from graphium.checks.settings import CheckSettings
from graphium.checks.surveys import Survey
from graphium.filters.selection import Selection
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.deltas import as_changes, with_changes
from graphium.graph.diff import compare
from graphium.graph.lineage import lineage_of, trace
from graphium.graph.suspects import new_suspects
from graphium.layers.anchoring import anchored
from graphium.layers.differences import change_between
from graphium.layers.lsm import EMPTY, RowChange
from graphium.layers.moving import Move
from graphium.layers.placing import Placer, placed_change
from graphium.layers.records import DRAFT, removals, with_columns
from graphium.models.layers import LogHead
from graphium.store.changes import changed_ids
from graphium.store.mapped import open_mapped
from graphium.store.unpacked import Unpacked, write_copy
from tests.checks.test_andorra import MONTHS, andorra
from tests.support.edited_graphs import edited_graphs
from tests.support.tables import table_of

VIEW = Selection(where="streetType <> 'primary'")


class Series:
    """Versions that follow each other, numbered from 1."""

    def __init__(self, tables, folder):
        self.copies = {}
        for number, table in enumerate(tables, start=1):
            write_copy(table.to_batches(), path := folder / f"{number}.arrow", {})
            self.copies[number] = Unpacked(path)
        self.graphs = {number: copy.table for number, copy in self.copies.items()}
        self.steps = list(pairwise(self.copies))
        self.lineage, self.view = cache(self._lineage), cache(self._view)

    def changed(self, old, new):
        return changed_ids(self.copies[old], self.copies[new])

    def placer(self, number, abridged):
        lineages = {n: None if n == number else self.lineage(n, number, abridged) for n in (1, 2)}
        return Placer(number, self.graphs[number], lineages)

    def _lineage(self, old, new, abridged):
        changed = self.changed(old, new) if abridged else None
        return trace(self.graphs[old], self.graphs[new], changed)

    def _view(self, number):
        return table_of(VIEW.apply(self.graphs[number].to_batches))


@pytest.fixture(scope="module", params=["andorra", 1, 2])
def series(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    if request.param == "andorra":
        return Series(map(andorra, MONTHS), folder)
    return Series(edited_graphs(request.param, folder), folder)


def test_lineage_diff_and_verdicts(series):
    survey = Survey()
    for old, new in series.steps:
        graphs, copies = ([each[old], each[new]] for each in (series.graphs, series.copies))
        abridged, full = (series.lineage(old, new, each) for each in (True, False))
        assert len(abridged) < len(full)
        assert lineage_of(copies[0].ids, abridged) == full
        local, whole = compare(*graphs, abridged), compare(*graphs, full)
        assert b"".join(local.json()) == b"".join(whole.json())

        assert new_suspects(*graphs, abridged) == new_suspects(*graphs, full)

        surveys = survey, Survey()
        verdicts = list(judge(*copies, local, CheckSettings(), surveys))
        assert verdicts == list(judge(*copies, whole, CheckSettings()))
        survey = Survey.from_table(surveys[1].to_table())
        assert survey.banned_turns
        assert survey.car_network.any()


def test_lineage_from_a_reverse_patch(series, tmp_path):
    """The last step goes back, so that changes are undone too."""
    patch = None
    for old, new in [*series.steps[:6], (7, 2)]:
        files = Tracing(patch, tmp_path / "lineage", tmp_path / f"patch from {old}")
        trace_all([files], series.copies[old].path, series.copies[new].path)
        assert open_mapped(files.lineage) == series.lineage(1, new, True)
        patch = files.next_reverse_patch
        assert list(tmp_path.glob("patch*")) == [patch]

    files.lineage.unlink()
    patch.write_bytes(patch.read_bytes()[:-1])
    trace_all([Tracing(patch, files.lineage, patch)], series.copies[2].path, series.copies[2].path)
    assert not list(tmp_path.iterdir())


def test_views(series):
    local = 0
    for old, new in series.steps:
        before = series.view(old)
        if found := VIEW.changes(series.graphs[new], series.changed(old, new), array(before, "id")):
            rows, removed = found
            changes = as_changes(
                pa.record_batch([c.combine_chunks() for c in rows], rows.schema), removed
            )
            assert table_of(with_changes(before.to_batches(), [changes])) == series.view(new)
            local += 1
    assert local > len(series.steps) / 2


def records_on(graph, number):
    """A stretch on every other segment, and a record on every seventh turn."""
    ids = array(graph, "id")
    stretches = pa.table({"segment_id": ids[number::2]})
    offsets, turns = unnest(graph["connections"].combine_chunks())
    turns = pa.table([ids[rows_of(offsets)], *turns.flatten()[:3]], names=[*_TURN])[number:]
    drafts = [
        with_columns(stretches, DRAFT, start=0.25, end=1.0, direction_tow=True, data="{}"),
        with_columns(turns.take(np.arange(0, len(turns), 7)), DRAFT, start=0.0, end=1.0, data="{}"),
    ]
    records = anchored(pa.concat_tables(drafts), graph, str(number), number, written=number)
    return records.set_column(0, "id", [number * 10**6 + np.arange(len(records))])


_TURN = ("segment_id", "to_id", "direction_tow", "to_tow")


@pytest.mark.parametrize("in_a_view", [False, True])
def test_carried_layers(series, in_a_view, tmp_path):
    """A record is removed before each step, which the version before has not heard of."""
    written = pa.concat_tables(records_on(series.graphs[number], number) for number in (1, 2))
    records = EMPTY.advanced(tmp_path / "records", LogHead(seq=1), {"a": RowChange(written)})
    view = series.view if in_a_view else series.graphs.get

    def afresh(number):
        change = records.change("a", None)
        return placed_change(change, series.placer(number, False), view(number), EMPTY, "a")

    central = EMPTY.advanced(tmp_path / "central1", records.head, {"a": afresh(1)})
    satellite = EMPTY.advanced(tmp_path / "satellite1", records.head, {"a": afresh(1)})
    for old, new in series.steps[:6]:
        head, removed = LogHead(seq=new), RowChange(removals(written[new * 50 :][:1]))
        records = records.advanced(tmp_path / "records", head, {"a": removed})
        move = Move(records, series.placer(old, True), series.placer(new, True))
        change, expected = move.change("a", central, view(new)), afresh(new).rows
        folder, before = tmp_path / f"central{new}", central
        central = central.shared_with(folder, head).advanced(folder, head, {"a": change})
        sent = change_between(before, satellite.head.seq, central, "a")
        folder = tmp_path / f"satellite{new}"
        satellite = satellite.shared_with(folder, head).advanced(folder, head, {"a": sent})
        assert central.rows("a") == satellite.rows("a") == expected
        assert max(len(change.rows), len(sent.rows)) < len(expected) / 4
        if not in_a_view:
            in_full = Move(records, series.placer(old, False), series.placer(new, False))
            assert move.orphaned("a") == in_full.orphaned("a")
