"""Exporting records and loading them again gives the same records."""

import csv
import json
import re
from functools import partial
from io import BytesIO
from itertools import islice

import pyarrow as pa
import pytest
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st

from graphium.cli.layers import _present
from graphium.formats.user_tables.aliases import SPELLINGS
from graphium.layers.from_json import Record, draft_of_records, drafts_of_xinfo
from graphium.layers.records import PLACED
from graphium.layers.to_json import record_list, xinfo_document
from graphium.layers.to_tables import write_records
from tests.support.loading import draft_of_file

PLACE = ["segment_id", "direction_tow", "start", "end", "to_id", "to_tow"]
TEXTS = ["+356 21", "12.10", "007", "1,234", "1e5", "TRUE", "'12", "''=1", "'s", "", " a", "a\r\nb"]
NAMES = ["note", "Note", "=a", "'+a", "", " ", "€", "a;b", 'a,"b', "2026", "Start Share", "toId"]

texts = st.sampled_from(TEXTS) | st.text("'=+-@1.,e \t\n\"aé\0\xa0−", max_size=4) | st.text()
numbers = st.integers(-(2**63), 2**64 - 1) | st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(
    st.none() | st.booleans() | numbers | st.sampled_from([1.234, 1e-7, 50]) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=2,
)
names = st.sampled_from([*SPELLINGS, *(n for each in SPELLINGS.values() for n in each)])
fields = st.dictionaries(names | st.sampled_from(NAMES) | texts, values, max_size=4)
shares = st.lists(st.sampled_from([0, 1]) | st.floats(0, 1), min_size=2, max_size=2).map(sorted)
ids = st.sampled_from([7, -3, 2**62 + 1])
stretches = st.builds(
    lambda id, tow, ends: (id, tow, *ends, None, None), ids, st.none() | st.booleans(), shares
)
turns = st.tuples(ids, st.booleans(), st.just(0), st.just(1), ids, st.booleans())
WHOLE = (7, None, 0, 1, None, None)


compact = partial(json.dumps, separators=",:")


def placed(records):
    rows = [dict(zip(PLACE, at, strict=True), data=compact(own)) for at, own in records]
    return pa.Table.from_pylist(rows, PLACED)


def listed(records, layer="tolls"):
    return json.loads(b"".join(record_list(layer, [placed(records)])))


def loaded(draft):
    return [(tuple(map(row.get, PLACE)), json.loads(row["data"])) for row in draft.to_pylist()]


def alike(records):
    """Python takes True for 1, which a record must not."""
    return [
        (at, own, {n for n, value in own.items() if type(value) is bool}) for at, own in records
    ]


@pytest.mark.parametrize("suffix", [".json", ".csv", ".parquet"])
@seed(1)
@settings(max_examples=80, deadline=None)
@given(st.lists(st.tuples(stretches | turns, fields), max_size=4))
@example([(WHOLE, {"phone": "+356 21", "ref": "12.10", "start": "Valletta", "end": 0.5})])
@example([(WHOLE, {"note": "a,segment_id,b,c,d,e,f,g,h,i,j,k,l"})])
def test_an_export_loads_as_the_same_records(tmp_path_factory, suffix, records):
    path = tmp_path_factory.getbasetemp() / f"export{suffix}"
    if suffix == ".json":
        draft = draft_of_records(map(Record.model_validate, listed(records)), "tolls")
    else:
        write_records(listed(records), path)
        draft = draft_of_file(path, "tolls")
    assert alike(loaded(draft)) == alike(records)
    if suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert not [cell for cell in cells if re.match(r"[=+@\t\r]|-(?![\d.e+-]+$)", cell)]


@seed(1)
@settings(max_examples=50, deadline=None)
@given(st.lists(st.tuples(stretches, fields), min_size=1, max_size=4))
def test_an_xinfo_document_loads_as_the_same_records(records):
    records.sort(key=lambda record: record[0][0])
    document = b"".join(xinfo_document("tolls", [placed(records)], ()))
    assert alike(loaded(drafts_of_xinfo(BytesIO(document), False, ())["tolls"])) == alike(records)


@pytest.mark.parametrize(
    "write", [partial(record_list, "tolls"), partial(xinfo_document, "tolls", embedded=())]
)
def test_a_list_of_large_records_is_made_a_little_at_a_time(write):
    blocks = (placed([((id, *WHOLE[1:]), {"note": "a" * 50_000})]) for id in range(100))
    chunks = list(islice(write(blocks), 3))
    assert max(map(len, chunks)) < 200_000
    assert len(list(blocks)) > 80


def test_a_stored_speed_is_exported_with_the_time_that_routing_reads(tmp_path):
    rows = [{"segmentId": 7, "speed": 5, "validTo": end} for end in (1798736400, 1798736400000)]
    _present("speeds", rows, tmp_path / "out.csv", "records")
    assert (tmp_path / "out.csv").read_text().count("2026-12-31T17:00:00Z") == 2


def test_fields_have_their_own_columns_and_text_stays_text_in_a_spreadsheet(tmp_path):
    own = {"=key": "=1+1", "level": -1, "ref": "12.10", "name": "Ring", "start": "A1"}
    write_records(listed([(WHOLE, own)]), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").split() == [
        "segmentId,startShare,'=key,level,ref,name,start",
        "7,0.0,'=1+1,-1,'12.10,Ring,A1",
    ]


SCOPED = [
    (WHOLE, {"@only": "truck,bus@Mo-Fr 07:00-09:00", "reason": "market"}),
    (WHOLE, {"@only": "@24/7", "mode": "detour"}),
    (WHOLE, {"@only": "bike@"}),
    (WHOLE, {"mode": "detour"}),
]


@pytest.mark.parametrize("suffix", [".json", ".csv", ".parquet"])
@pytest.mark.parametrize("records", [SCOPED, SCOPED[3:]])
def test_modes_and_hours_load_again_as_they_were(tmp_path, suffix, records):
    rows, path = listed(records, "closures"), tmp_path / f"export{suffix}"
    if suffix == ".json":
        draft = draft_of_records(map(Record.model_validate, rows), "closures")
    else:
        _present("closures", rows, path, "records")
        draft = draft_of_file(path, "closures")
    assert loaded(draft) == records


def test_a_scope_is_listed_apart_from_stored_fields_of_the_same_names():
    own = {"modes": "truck", "hours": 3}
    assert listed([SCOPED[0], (WHOLE, own)], "closures") == [
        {
            "segmentId": 7,
            "modes": ["truck", "bus"],
            "hours": "Mo-Fr 07:00-09:00",
            "reason": "market",
        },
        {"segmentId": 7, "ownFields": own},
    ]
    assert listed([(WHOLE, own)], "tolls") == [{"segmentId": 7} | own]
