"""Events in CSV and JSON Lines, well formed and not."""

import gzip

import pytest

from graphium.analysis.history import Event, read
from graphium.analysis.history.files import EventFile
from graphium.errors import InvalidInput
from tests.analysis.history.answers import contents

CSV = "op,time,src,dst,weight\nadd_edge,1000,1,2,1.5\nadd_vertex,2000,3,,\n"
LINES = '{"time":1000,"src":1,"dst":2,"weight":1.5}\n{"op":"add_vertex","time":2000,"src":3}\n'
SPELLINGS = {
    "plain.csv": CSV,
    "packed.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "frame.csv": ",op,time,src,dst,weight\n0,add_edge,1000,1,2.0,1.5\n1,add_vertex,2000,3,,\n",
    "quoted.csv": '"op","time","src","dst","weight"\n"add_edge",1000,"1", "2",1.5\n'
    '"add_vertex",2000,"3","",\n',
    "tabs.tsv": CSV.replace(",", "\t"),
    "wide.txt": CSV.encode("utf-16"),
    "sheet.csv": "\ufeffTrips\r\n\r\nSource;Target;Timestamp;Operation;weight\r\n"
    '1; 2;1970-01-01 00:00:01;;1,5\r\n;;;;\r\n"3";;1970-01-01T01:00:02+01:00;Add Node;',
    "plain.jsonl": LINES,
    "list.json": '[{"time":1000,"from":"1","to":2.0,"properties":{"weight":1.5}},\n'
    '{"op":"addVertex","time":"1970-01-01T00:00:02Z","src":3}]',
    "windows.ndjson": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
}


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_graph(tmp_path, name):
    graph = read(saved(tmp_path, name, SPELLINGS[name]))
    assert graph.times.tolist() == [1000, 2000]
    assert contents(graph.view(2000)) == (dict.fromkeys([1, 2, 3]), {(1, 2, None): 1.5})


def test_names_stay_as_they_are_written(tmp_path):
    long = str(2**63 + 1)
    graph = read(saved(tmp_path, "a.csv", f"src,dst,time\n007,7,1\nNA,Zürich,1\n{long},7,1\n"))
    assert graph.names.to_pylist() == ["007", "7", long, "NA", "Zürich"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV + "\nadd_edge,3000,1", "a.csv: line 5: add_edge needs a dst"),
        ("a.csv", CSV + "delete_vertex,3,1,2,\n", "line 4: delete_vertex takes no dst"),
        ("a.csv", CSV + "add_edge,,1,2,\n", "line 4: time is missing"),
        ("a.csv", CSV + "add_edge,01/02/2020,1,2,\n", "line 4: '01/02/2020' is not a time"),
        ("a.csv", CSV + "add_edge,1470009600000000,1,2,\n", "line 4: .* outside the years"),
        ("a.csv", CSV + "link,3,1,2,\n", "line 4: 'link' is not an op"),
        ("a.csv", CSV + "add_edge,3,1,2,3,4\n", "line 4 has more cells"),
        ("a.csv", CSV + "add_edge,3,1.23457E+15,2,\n", "line 4: a spreadsheet has rounded"),
        ("a.csv", "src,dst,when\n1,2,2026-03-01\n", "no column time, but when may be one"),
        ("a.csv", "src,dst,time,Time\n1,2,3,4\n", "two columns have the same name"),
        ("a.csv", 'time,src,dst\n1,"a","b', "line 2 has a quote out of place"),
        ("a.csv", "", "it is empty"),
        (
            "a.csv.gz",
            gzip.compress(CSV.encode(), mtime=0)[:-12],
            r"cut short, at offset \d+ in line 3",
        ),
        ("a.csv.gz", CSV, "not gzip"),
        ("a.jsonl", LINES + '\n{"time":3000,"sr', "line 4: it is cut short"),
        ("a.jsonl", LINES + "[1,2,3]", "line 3: an event must be an object"),
        ("a.jsonl", LINES + '{"time":3,"dst":1}', "line 3: src is missing"),
        ("a.jsonl", LINES + '{"time":true,"src":1,"dst":1}', "line 3: 'True' is not a time"),
        ("a.jsonl", LINES + '{"time":3,"src":1.5,"dst":1}', "line 3: src is '1.5'"),
        ("a.json", '[{"time":1,"src":1,"dst":2},\n{"ti', "line 2, offset 33: it is cut short"),
        ("a.json", '[{"time":1,"src":1,"dst":2},{}]', "item 2: time is missing"),
        ("a.json", '{"graphVersionMetadata":{}}', "one graph, with no history"),
    ],
)
def test_what_is_malformed_is_refused_with_its_place(tmp_path, name, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(saved(tmp_path, name, content))


def test_an_own_parser_gets_rows_objects_or_lines(tmp_path):
    def trips(record):
        stops = record.split() if isinstance(record, str) else record["stops"].split()
        if stops[0] != "#":
            yield Event("add_edge", 1, stops[0], stops[1])
            yield {"src": stops[1], "dst": stops[2], "time": 2}

    for name, content in [
        ("a.csv", "driver,stops\nx,a b c\n"),
        ("a.jsonl", '{"stops":"a b c"}'),
        ("a.log", "# trips\na b c\n"),
    ]:
        graph = read(saved(tmp_path, name, content), parser=trips)
        assert list(contents(graph.view(2))[1]) == [("a", "b", None), ("b", "c", None)]
    with pytest.raises(InvalidInput, match="line 2: your parser failed: IndexError"):
        read(saved(tmp_path, "a.log", "a b c\na b\n"), parser=trips)


@pytest.mark.parametrize(
    ("name", "start", "more"),
    [("a.csv", CSV, "add_edge,3000,5,67,\n"), ("a.jsonl", LINES, '{"time":3,"src":5,"dst":67}\n')],
)
def test_a_growing_file_is_read_up_to_its_last_whole_line(tmp_path, name, start, more):
    source = EventFile(tmp_path / name, None, grows=True)
    for content, ends in [
        ("", []),
        (start + more[:-3], [2, None]),
        (start + more, [2, None, 67]),
        (start.replace("2", "9") + more * 2, [9, None, 67, 67]),
    ]:
        saved(tmp_path, name, content)
        source.poll()
        assert source.events["dst"].to_pylist() == ends
    with (tmp_path / name).open("a") as file:
        file.write("nonsense\n")
    with pytest.raises(InvalidInput, match=f"line {5 + name.endswith('csv')}:"):
        source.poll()
