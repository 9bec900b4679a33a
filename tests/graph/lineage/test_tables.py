import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphium.errors import InvalidInput
from graphium.formats.user_tables import csv
from graphium.formats.user_tables.aliases import directions
from graphium.formats.user_tables.cells import numbers
from graphium.formats.user_tables.files import read_file, segment_ids, where


@pytest.fixture
def table_of(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return read_file(tmp_path / "data.csv").table

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'segment_id,speed,note\n12,2.5,"Straße, 3 €"\n34,1000,\n',
        "Segment ID;SPEED; Note \r\n12;2,5;Straße, 3 €\r\n;;\r\n34;1.000,0\r\n",
        "sep=|\nsegmentId|speed|note\n12|2.5|Straße, 3 €\n\n34|1e3|",
        "Speeds, by road\t\t\t\n\nsegment_id\tspeed\tnote\t\n"
        '="12"\t2,5\tStraße, 3 €\t\n34.0\t1000\t\t\n',
    ],
)
def test_a_csv_as_people_save_it(table_of, text, encoding):
    table = table_of(text, encoding)
    assert table.column_names[:3] == ["segment_id", "speed", "note"]
    assert segment_ids(table, "segment_id").tolist() == [12, 34]
    assert numbers(table, "speed").to_pylist() == [2.5, 1000]
    assert table["note"].to_pylist() == ["Straße, 3 €", None]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("1.85E+14", "spreadsheet has rounded"),
        ("1,85063E+14", "spreadsheet has rounded"),
        ("12345678901234500", "spreadsheet has rounded"),
        ("", "empty"),
        ("12.5", "must be a segment's id"),
        ("9" * 19, "must be a segment's id"),
    ],
)
def test_a_bad_id_is_refused_with_its_line(table_of, cell, cause):
    table = table_of(f'Title\nsegment_id;note\n1;"two\nlines"\n\n{cell};x\n')
    with pytest.raises(InvalidInput, match=f"line 6: segment_id .*{cause}"):
        segment_ids(table, "segment_id")


def test_a_long_id_may_end_in_zero(table_of):
    table = table_of("id\n1234567890123450\n1234567890123457\n")
    assert segment_ids(table, "id").tolist() == [1234567890123450, 1234567890123457]
    assert segment_ids(table[:1], "id", lambda ids: np.ones(len(ids), bool)) == [1234567890123450]


def test_parquet_ids_must_be_exact(tmp_path):
    pq.write_table(pa.table({"ID": [2**60 + 1], "Other": [2.0**60]}), tmp_path / "data.parquet")
    table = read_file(tmp_path / "data.parquet").table
    assert segment_ids(table, "id").tolist() == [2**60 + 1]
    with pytest.raises(InvalidInput, match=r"row 1: other .* lost digits"):
        segment_ids(table, "other")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("1,2\n3,4\n", "no header"),
        ("id,speed\n1,2,5\n", "line 2 has more cells"),
        ('id,note\n1,"open\n2,x\n', "line 2 has a quote"),
        ("id,Speed,speed\n", "two columns are named speed"),
        ("PK\3\4\0\0", "neither CSV nor Parquet"),
        ("PAR1 and no more", "damaged"),
    ],
)
def test_a_bad_file_is_refused(table_of, text, cause):
    with pytest.raises(InvalidInput, match=f"cannot read data.csv: .*{cause}"):
        table_of(text)


def test_what_could_mean_two_things_is_refused(table_of):
    table = table_of("id;toll;direction;direction_tow\n1;1.250;0;0\n")
    with pytest.raises(InvalidInput, match=r"line 2: toll .* thousands"):
        numbers(table, "toll")
    with pytest.raises(InvalidInput, match="line 2: direction"):
        directions(table, "direction")
    assert directions(table, "direction_tow").to_pylist() == [False]


@pytest.mark.parametrize(
    ("encoding", "notes"),
    [
        ("windows-1250", ["Łódź"]),
        ("windows-1250", ["Plzeň", "Uzavírka silnice, Příbram"]),
        ("windows-1250", ["Győr", "útlezárás"]),
        ("windows-1251", ["Москва"]),
        ("windows-1252", ["Straße"]),
        ("windows-1252", ["Route fermée", "Déviation près de l’église"]),
        ("windows-1252", ["Tromsø"]),
        *(("utf-8", [note]) for note in ["é", "Łódź", "5 €", "東京", "m²", "plain"]),
        ("utf-16", ["Łódź", "東京", "Ċ"]),
    ],
)
@pytest.mark.parametrize("before", [0, 30_000])
def test_the_encoding_is_found_and_told(tmp_path, encoding, notes, before):
    text = "id;note\n" + "1;road works\n" * before + "".join(f"2;{note}\n" for note in notes)
    (tmp_path / "a.csv").write_text(text, encoding)
    file = read_file(tmp_path / "a.csv")
    assert file.table["note"][before:].to_pylist() == notes
    assert file.encoding == (None if encoding.startswith("utf") else encoding)


def test_a_named_encoding_is_obeyed(tmp_path):
    (tmp_path / "a.csv").write_text("id;note\n1;Größe\n", "cp850")
    assert read_file(tmp_path / "a.csv", encoding="cp850").table["note"].to_pylist() == ["Größe"]
    for name, cause in [("utf-8", "not all of it is text in utf-8"), ("zlib", "no encoding")]:
        with pytest.raises(InvalidInput, match=cause):
            read_file(tmp_path / "a.csv", encoding=name)


def test_a_comma_is_the_decimal_mark_between_semicolons(table_of):
    assert numbers(table_of("id;km\n1;12,350\n2;1.250\n"), "km").to_pylist() == [12.35, 1250]
    for text in ['id,km\n1,"12,350"\n', "id;km;toll\n1;12,350;2.5\n"]:
        with pytest.raises(InvalidInput, match="thousands"):
            numbers(table_of(text), "km")


@pytest.mark.parametrize("seed", range(40))
def test_blocks_may_end_anywhere(tmp_path, monkeypatch, seed):
    """Values, lines and the cells as written are those that the file was made from."""
    pick = random.Random(seed).choice
    monkeypatch.setattr(csv, "_BLOCK_CHARACTERS", pick(range(40, 90)))
    mark, end = pick(",;\t|"), pick(["\n", "\r\n", "\r"])
    spellings = {"": None, '""': None, " ž ": "ž", '5" a': '5" a', '"a ""b"""': 'a "b"'}
    spellings |= {f' "a{mark} ""b" ': f'a{mark} "b', f'"a{end}{end}b"': f"a{end}{end}b"}
    text, expected = f"id{mark}a{mark}b{end}", []
    for number in range(40):
        text += pick(["", "", end, mark + end])
        cells = [pick(list(spellings)) for _ in range(pick([0, 1, 2, 2]))]
        full = [*cells, "", ""][:2]
        expected.append((text.count(end) + 1, [spellings[cell] for cell in full], full))
        text += mark.join([str(number), *cells]) + pick(["", "", mark * 3]) + end
    (tmp_path / "a.csv").write_bytes(text.removesuffix(pick(["", end])).encode())

    file = read_file(tmp_path / "a.csv", as_written=True)
    rows = zip(file.table.to_pylist(), file.stored.to_pylist(), strict=True)
    assert [
        (where(file.table, at), [row["a"], row["b"]], [raw["a"], raw["b"]])
        for at, (row, raw) in enumerate(rows)
    ] == [(f"line {line}", values, cells) for line, values, cells in expected]
