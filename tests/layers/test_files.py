"""Users' files and fields as drafts of records."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphium.errors import InvalidInput
from tests.support.loading import draft_of_file

CLEAN = """\
segment_id,direction,end,Toll €,code,manned,note
1203456,tow,0.5,1.5,007,true,Brücke
7,,,2,12,false,
"""
EXPECTED = [
    (1203456, True, 0, 0.5, {"Toll €": 1.5, "code": "007", "manned": True, "note": "Brücke"}),
    (7, None, 0, 1, {"Toll €": 2, "code": "12", "manned": False}),
]


def load(path, layer="tolls"):
    draft = draft_of_file(path, layer)
    place = ["segment_id", "direction_tow", "start", "end"]
    return [(*(row[name] for name in place), json.loads(row["data"])) for row in draft.to_pylist()]


def saved(tmp_path, content):
    path = tmp_path / "records.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").replace("true", "TRUE").encode("utf-16"),
        "\ufeffTolls of 2026,,,,,,\n\n" + CLEAN.replace("segment_id", "Segment ID") + ",,,,,,\n",
        "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    ],
    ids=["clean", "German Excel", "Unicode text", "title and empty rows", "all in quotes"],
)
def test_a_csv_as_it_is_really_saved(tmp_path, content):
    assert load(saved(tmp_path, content)) == EXPECTED


@pytest.mark.parametrize(
    ("layer", "content", "cause"),
    [
        ("tolls", "segment_id,toll\n7,1\n1.85E+14,2\n", "line 3.*spreadsheet has rounded"),
        ("tolls", "segment_id,toll\n9223210650993760000,1\n", "spreadsheet has rounded"),
        ("tolls", "road,toll\n7,1\n", "segment_id"),
        ("tolls", "segment_id,start,end\n7,0.9,0.1\n", "line 2: the start lies after the end"),
        ("tolls", "segment_id,start\n7,120\n", "share"),
        ("tolls", "segment_id,direction\n7,north\n", "tow or forward"),
        ("speeds", "segment_id,velocity\n7,50\n", "line 2: speed is missing"),
        ("speeds", "segment_id,Speed\n7,50\n8,-3\n", "line 3: speed is '-3"),
        ("speeds", "segment_id,Speed\n7,50\n8,fast\n", "line 3: speed is 'fast'"),
        ("tolls", "id,to_id,node_id\n7,8,1\n7,,1\n", "line 3: toTow and nodeId need"),
        ("tolls", "id,to_id,end\n7,8,0.5\n", "line 2: a record on a turn has no start"),
        ("tolls", "id,ownFields\n7,[1]\n", "line 2.*must be a JSON object"),
        ("closures", "id,valid to\n7,2027-01-02\n7,01/02/2027\n", "line 3.*could be first"),
        ("closures", "segment_id,valid to\n7,1 Mai 2027\n", "line 2.*name of a month"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, layer, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        load(saved(tmp_path, content), layer)


@pytest.mark.parametrize("mark", [".", "'", " ", "\xa0", "\u202f"])
def test_grouped_digits_give_the_same_numbers(tmp_path, mark):
    content = "id;euro;cars\n7;1_250,75;1_200_000\n8;3,5;800\n".replace("_", mark)
    found = [fields for *_, fields in load(saved(tmp_path, content))]
    assert json.dumps(found) == '[{"euro": 1250.75, "cars": 1200000}, {"euro": 3.5, "cars": 800}]'


def test_parquet_keeps_its_types(tmp_path):
    columns = {"segment_id": [2**62 + 1], "wkb": [b"\1\xff"], "lanes": [[1, 2]], "ref": ["'12"]}
    pq.write_table(pa.table(columns), tmp_path / "records.parquet")
    fields = {"wkb": "01ff", "lanes": [1, 2], "ref": "'12"}
    assert load(tmp_path / "records.parquet", "closures") == [(2**62 + 1, None, 0, 1, fields)]


def test_only_an_apostrophe_that_marks_text_is_dropped(tmp_path):
    content = "id,note\n1,'s-Hertogenbosch\n2,'+356 21\n3,'12.10\n"
    notes = [fields["note"] for *_, fields in load(saved(tmp_path, content))]
    assert notes == ["'s-Hertogenbosch", "+356 21", "12.10"]
