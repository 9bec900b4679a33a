import os
import resource
import shutil

import numpy as np
import psutil
import pyarrow as pa
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from graphium.errors import Corrupt, InvalidInput
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.schema import BATCH_ROWS
from graphium.store.parts import write_part
from graphium.store.unpacked import Unpacked, unpack
from tests.support.random_graphs import SOUTH, WEST, random_graph
from tests.support.tables import (
    digest_of,
    graph_of_lines,
    table_of,
    with_column,
    with_unknown_columns,
)

GRAPH = random_graph(2 * BATCH_ROWS + 100)


def unpacked(table, folder):
    part = write_part(table.to_batches(), folder / "part")
    unpack(folder / "part", part.digest, folder / "copy")
    return Unpacked(folder / "copy")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return unpacked(GRAPH, tmp_path_factory.mktemp("large"))


@pytest.fixture(scope="module")
def shapes():
    lines = Polylines.of(*GRAPH.to_batches())
    numbers = np.repeat(np.arange(len(GRAPH)), np.diff(lines.offsets))
    return shapely.STRtree(shapely.linestrings(lines.lons, lines.lats, indices=numbers))


def test_a_copy_is_the_graph_in_a_standard_arrow_file(large):
    large.verify()
    assert large.table == table_of(large.batches()) == GRAPH
    assert pa.ipc.open_file(large.path).read_all() == GRAPH
    assert sorted(path.name for path in large.path.parent.iterdir()) == ["copy", "part"]


def test_opening_copies_nothing_and_closing_leaks_nothing(large):
    allocated, descriptors = pa.total_allocated_bytes(), psutil.Process().num_fds()
    copy = Unpacked(large.path)
    assert pa.total_allocated_bytes() - allocated < 10_000
    del copy
    assert psutil.Process().num_fds() <= descriptors


def test_an_empty_graph(tmp_path):
    copy = unpacked(random_graph(0), tmp_path)
    copy.verify()
    assert copy.table == random_graph(0)
    assert copy.find([1]).tolist() == copy.within(-180, -90, 180, 90).tolist() == []


def test_unknown_columns_survive(tmp_path):
    table = with_unknown_columns(random_graph(40))
    assert digest_of(unpacked(table, tmp_path).batches(range(40))) == digest_of(table.to_batches())


def test_a_part_with_another_digest_leaves_the_target_as_it_was(tmp_path):
    copy = unpacked(random_graph(9), tmp_path)
    other = write_part(random_graph(10).to_batches(), tmp_path / "other")
    with pytest.raises(Corrupt, match="digest"):
        unpack(tmp_path / "part", other.digest, copy.path)
    assert len(Unpacked(copy.path).table) == 9
    assert len(list(tmp_path.iterdir())) == 3


def test_running_out_of_space_is_no_corruption_and_leaves_nothing(tmp_path):
    copy = unpacked(random_graph(300), tmp_path)
    digest, size = digest_of(copy.batches()), copy.path.stat().st_size
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in size // 2, size - 5000, size - 1:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                unpack(tmp_path / "part", digest, tmp_path / "second")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(list(tmp_path.iterdir())) == 2


def test_find_keeps_the_order_and_skips_unknown_and_repeated_ids(large):
    ids = GRAPH["id"].to_pylist()
    asked = [ids[-1], 2**70, ids[0], ids[0] - 1, ids[-1] + 1, ids[40_000], ids[0]]
    assert large.find(asked).tolist() == [len(ids) - 1, 0, 40_000]
    assert large.find(np.array(ids)).tolist() == list(range(len(ids)))


def test_find_tells_apart_ids_beyond_the_reach_of_floats(tmp_path):
    ids = [-(2**63), 2**63 - 2, 2**63 - 1]
    copy = unpacked(with_column(random_graph(3), "id", ids), tmp_path)
    assert [copy.find([id_]).tolist() for id_ in ids] == [[0], [1], [2]]


@given(st.lists(st.integers(0, len(GRAPH) - 1) | st.integers(BATCH_ROWS - 1, BATCH_ROWS)))
def test_batches_come_in_the_order_asked(large, positions):
    found = pa.Table.from_batches(large.batches(positions), GRAPH.schema)
    assert found == GRAPH.take(pa.array(positions, pa.int64()))


SIZES = st.integers(1, 3000) | st.integers(1, 2_000_000)


@given(st.integers(-50_000, 2_000_000), st.integers(-50_000, 2_000_000), SIZES, SIZES)
def test_within_agrees_with_shapely(large, shapes, x, y, width, height):
    box = np.array([WEST + x, SOUTH + y, WEST + x + width, SOUTH + y + height])
    expected = np.sort(shapes.query(shapely.box(*box), "intersects"))
    assert np.array_equal(large.within(*box / 1e7), expected)


LINES = {
    "a": [(0, 0), (2, 2)],
    "b": [(179.9, -17), (-179.9, -17.2)],
    "c": [(178, -17), (179, -17)],
    "d": [(-180, -18), (-179, -18)],
    "e": [(-89, -80), (89, 80)],
}


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ((0.5, 0.65, 0.7, 0.9), "a"),  # between its nodes
        ((0, 1.1, 0.9, 2), ""),  # in its bounding box only
        ((0, 1, 1, 2), "a"),  # at a corner
        ((0, 0, 0, 0), "ae"),
        ((-10, -18, 10, -16), ""),
        ((179.5, -19, -179.5, -16), "bd"),
        ((179.5, -19, 180.5, -16), "bd"),
        ((-182.5, -19, -180.5, -16), "c"),
        ((179.5, -19, 180, -17.5), "d"),
        ((-179.96, -17.2, -179.94, -17.1), "b"),
        ((-179.96, -17.1, -179.94, -17), ""),
        ((-180, -90, 180, 90), "abcde"),
        ((-179.999999999, -90, 179.999999999, 90), "abcde"),
        ((-1e300, -1e300, 1e300, 1e300), "abcde"),
        ((0, 91, 1, 92), ""),
    ],
)
def test_within_follows_the_geometry_also_across_the_antimeridian(tmp_path, box, expected):
    copy = unpacked(graph_of_lines(list(LINES.values())), tmp_path)
    assert "".join("abcde"[position] for position in copy.within(*box)) == expected


@pytest.mark.parametrize("box", [(0, 2, 1, 1), (float("nan"), 0, 1, 1), (0, 0, float("inf"), 1)])
def test_a_bad_box_is_refused(large, box):
    with pytest.raises(InvalidInput):
        large.within(*box)


def test_verify_notices_every_flipped_byte(tmp_path):
    copy = unpacked(random_graph(3), tmp_path)
    with copy.path.open("r+b") as file:
        for at, byte in enumerate(file.read()):
            os.pwrite(file.fileno(), bytes([byte ^ 1 << at % 8]), at)
            with pytest.raises(Corrupt):
                copy.verify()
            if at % 5 == 0:
                with pytest.raises(Corrupt):
                    Unpacked(copy.path).verify()
            os.pwrite(file.fileno(), bytes([byte]), at)
    copy.verify()


def test_verify_survives_truncation_of_the_mapped_file(tmp_path):
    copy = unpacked(random_graph(300), tmp_path)
    size = copy.path.stat().st_size
    for length in size + 1, size - 1, size // 2, 3, 0:
        os.truncate(copy.path, length)
        with pytest.raises(Corrupt):
            copy.verify()
        with pytest.raises(Corrupt):
            Unpacked(copy.path)


def test_verify_notices_a_deleted_or_overwritten_file(tmp_path):
    (tmp_path / "other").mkdir()
    copy, other = unpacked(random_graph(9), tmp_path), unpacked(random_graph(8), tmp_path / "other")
    shutil.copyfile(other.path, copy.path)
    with pytest.raises(Corrupt, match="overwritten"):
        copy.verify()
    other.path.unlink()
    with pytest.raises(Corrupt, match="missing"):
        other.verify()
    assert other.table == random_graph(8)


def test_a_repair_does_not_vouch_for_the_damaged_file_that_is_still_open(tmp_path):
    damaged = unpacked(random_graph(9), tmp_path)
    os.truncate(damaged.path, 100)
    unpacked(random_graph(9), tmp_path).verify()
    with pytest.raises(Corrupt):
        damaged.verify()
