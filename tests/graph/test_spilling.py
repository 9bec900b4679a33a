import os
import resource
import tempfile
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest

from graphium.errors import Unavailable
from graphium.graph.columnar import spilling
from graphium.graph.columnar.spilling import GrowingTable, spilled, with_spilled_arrays
from graphium.osm import read_osm
from graphium.osm.input import opl
from tests.support.needs import real_data
from tests.support.osm_samples import long_street

NUMBERS = np.arange(600, dtype=np.int32)


@pytest.fixture
def scratch(monkeypatch, tmp_path):
    """Spill all that is over 100 bytes, into this folder."""
    monkeypatch.setattr(spilling, "SMALL_BYTES", 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.mark.parametrize(
    "array", [NUMBERS, NUMBERS[::-3], NUMBERS.reshape(-1, 2).T, NUMBERS % 3 == 0, NUMBERS / 7]
)
def test_a_spilled_array_is_the_same_and_cannot_be_changed(scratch, array):
    mapped = spilled(array)
    np.testing.assert_array_equal(mapped, array, strict=True)
    assert spilled(mapped) is mapped
    with pytest.raises(ValueError, match="read-only"):
        mapped[0] = 1


def test_small_arrays_and_other_fields_stay_as_they_are(scratch):
    @dataclass
    class Record:
        large: np.ndarray
        small: np.ndarray
        names: list

    record = Record(NUMBERS, NUMBERS[:5], ["a"])
    after = with_spilled_arrays(record)
    assert not np.shares_memory(after.large, record.large)
    assert after.small is record.small
    assert after.names is record.names


def test_spilled_arrays_keep_no_name_and_no_open_file(scratch):
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    arrays = [spilled(NUMBERS) for _ in range(50)]
    assert len(os.listdir("/dev/fd")) < before + len(arrays)  # noqa: PTH208
    assert not any(scratch.iterdir())


def test_a_growing_table_keeps_its_rows_in_order_and_out_of_memory(scratch):
    growing, before = GrowingTable(), pa.total_allocated_bytes()
    for start in range(0, 20_000, 20):
        growing.append(pa.table({"text": list(map(str, range(start, start + 20)))}))
    table = growing.whole()
    assert pa.total_allocated_bytes() - before < table.nbytes / 10
    assert table["text"].to_pylist() == list(map(str, range(20_000)))


@pytest.mark.parametrize("as_table", [False, True])
def test_a_lack_of_room_names_the_folder(scratch, as_table):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(Unavailable, match=r"scratch: File too large. Make room or set TMPDIR"):
            GrowingTable().append(pa.table({"n": NUMBERS})) if as_table else spilled(NUMBERS)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_spilling_changes_no_row_and_no_finding(request, monkeypatch):
    def converted():
        with read_osm(real_data("osm/extracts/monaco-2026-03-10.osm.pbf")) as graph:
            return pa.Table.from_batches(graph.batches), graph.findings

    in_memory = converted()
    request.getfixturevalue("scratch")
    monkeypatch.setattr(opl, "_BLOCK_BYTES", 20_000)
    assert converted() == in_memory


def test_a_converted_map_waits_outside_private_memory(scratch, tmp_path):
    ways = 12_000
    long_street(path := tmp_path / "street.osm.pbf", ways)
    with read_osm(path):
        pass  # loads what only the first conversion does
    tracemalloc.start()
    try:
        with read_osm(path):
            arrays = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)
            held = sum(t.size for t in tracemalloc.take_snapshot().filter_traces([arrays]).traces)
    finally:
        tracemalloc.stop()
    assert held / ways < 16
