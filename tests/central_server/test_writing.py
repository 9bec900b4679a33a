"""The stored files of a version give its graph, since nothing else is left once its copy goes."""

import pytest

from central_server.versions import writing
from central_server.versions.writing import Predecessor, write_whole
from graphium.graph.columnar.batches import no_rows
from graphium.store.parts import as_stored
from graphium.store.patches import unpack_files
from tests.support.random_graphs import edited, random_graph
from tests.support.tables import digest_of, with_column, with_unknown_columns

PLAIN = random_graph(60)
WIDE = with_unknown_columns(PLAIN)
FURTHER = WIDE.column_names[PLAIN.num_columns :]


def rotated(table, names):
    for name in names:
        values = table[name].to_pylist()
        table = with_column(table, name, [*values[1:8], values[0], *values[8:]])
    return table


@pytest.mark.parametrize(
    ("tables", "are_patches"),
    [
        ([WIDE, rotated(WIDE, FURTHER), with_unknown_columns(edited(PLAIN))], [False, True, True]),
        ([PLAIN, PLAIN[1:], PLAIN[1:], PLAIN[:-1]], [False, True, True, True]),
        ([PLAIN, WIDE, PLAIN[1:]], [False, False, False]),
        ([PLAIN[:0], PLAIN, PLAIN[:0], WIDE[:0]], [False] * 4),
    ],
)
def test_any_columns_and_changes_come_back(tmp_path, monkeypatch, tables, are_patches):
    monkeypatch.setattr(writing, "MAX_PATCH_SHARE", 0.9)
    previous = None
    for table, is_patch in zip(tables, are_patches, strict=True):
        batches = table.to_batches() or [no_rows(table.schema)]
        built = write_whole(batches, tmp_path, previous)
        assert bool(built.part.base) == is_patch
        files = [previous.files[0], built.path] if is_patch else [built.path]
        unpack_files(files, digest_of(as_stored(batches)), tmp_path / "unpacked")
        previous = Predecessor(built.part, built.copy, files)
