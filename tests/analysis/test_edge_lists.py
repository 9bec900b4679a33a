"""The same files in `history`, `components` and `mine`."""

import gzip
import json
import os
import re

import numpy as np
import pytest

from graphium.analysis import edge_lists, history, mining
from graphium.analysis.components.replay import replay
from graphium.analysis.components.report import Method
from graphium.errors import InvalidInput
from tests.support.edge_streams import plain_components
from tests.support.in_process import graphium

ROWS = "1 2 10\n2 3 20\n3 1 30\n2 1 40\n70 8 50\n"
PAIRS = "1 2\n2 3\n3 1\n2 1\n70 8\n"
CSV = ROWS.replace(" ", ",")
FILES = {
    "snap.txt": "# Edges from source to target\n# Nodes: 5 Edges: 5\n# FromNodeId\tToNodeId\n"
    + PAIRS.replace(" ", "\t"),
    "temporal.txt.gz": gzip.compress(ROWS.encode(), mtime=0),
    "untidy.edges": '%sym\r\n\r\n  1  2\t10 \r\n#two\r\n2 3 20 # "c\r\n3 1 30\r\n2 1 40\r\n70 8 50',
    "spaces.txt": "src dst time\n" + ROWS,
    "commented.txt": "# source target time\n" + ROWS,
    "bare.csv": CSV,
    "pairs.csv": "\ufeff" + PAIRS.replace(" ", ";").replace("\n", ";\r\n"),
    "other_names.csv": "node_1,node_2\n" + PAIRS.replace(" ", ", "),
    "titled.csv": f'Export\n\n"From","To","Timestamp"\n{CSV}# the end\n'.encode("utf-16"),
    "ops.csv": "op,src,dst,time\ndelete,3,8,60\nadd,3,8,5\ndelete,1,70,7\n"
    + "".join(f"insert,{row}\n" for row in CSV.split()),
    "joined.csv": "a,b\r\n1,2\r\n2,3\r\n\ufeffa,b\r\n3,1\r\na,b\r\n70,8\r\n",
    "untimed.txt": "- 1 2\n+ 1 8\n" + "".join(f"+ {row}\n" for row in PAIRS.splitlines()) + "- 1 8",
    "exponents.csv": "1e+00,2\n2,3\n3E+00,1\n7e+01,8\n",
    "remarks.csv": '1,2 # one; "two; three\n2,3\n3, 1 #3\n70,8  # the last, at last',
    "commas.txt": PAIRS.replace("\n", " 0,5\n"),
    "commas.csv": PAIRS.replace(" ", ";").replace("\n", ";12,5\n"),
    "weights.txt": PAIRS.replace("\n", " 12.5\n"),
    "networkx.edgelist": PAIRS.replace("\n", " {'weight': 3, 'a': 'b'}\n") + "1 2 {}\n",
    "gephi.csv": "Source,Target,Type\n" + PAIRS.replace(" ", ",").replace("\n", ",Undirected\n"),
    "german.csv": "Von;Nach;Datum\n" + PAIRS.replace(" ", ";").replace("\n", ";01.01.1970\n"),
    "actions.csv": "origin,destination,date,action\n1,8,60,Removed\n1,8,5,added\n"
    + CSV.replace("\n", ",added\n"),
    "signs.txt": "".join(f"+ {row}\n" for row in ROWS.splitlines()) + "- 1 8 60\n",
}


def saved(folder, content, name="edges.txt"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def edges_in_history(path, **options):
    view = history.read(path, **options).view(10**6)
    names = np.array(view.names.to_pylist())
    return {tuple(sorted(pair)) for pair in names[np.stack([view.src, view.dst], 1)].tolist()}


def edges_to_mine(path, **options):
    graph = mining.read(path, **options)
    return set(map(tuple, graph.ids[graph.ends].tolist()))


def components(path, **options):
    return [each.members for each in list(replay(path, top=99, **options))[-1].largest]


@pytest.mark.parametrize("name", FILES)
def test_all_three_read_the_same_graph(tmp_path, name):
    path = saved(tmp_path, FILES[name], name)
    assert edges_in_history(path) == edges_to_mine(path) == {(1, 2), (2, 3), (1, 3), (8, 70)}
    for method in Method:
        assert components(path, method=method) == [[1, 2, 3], [8, 70]]


def test_the_commands_share_their_options(tmp_path):
    rows = "5,Łódź,Kraków,1\n5,Kraków,#tag,2\n# a remark\n5,#tag,Łódź,3\n"
    path = saved(tmp_path, rows.encode("cp1250"))
    options = [path, "--header", ",src,dst,time", "--encoding", "windows-1250", "--json"]

    def answer(*command):
        return json.loads(graphium(*command, *options).stdout)

    assert answer("history", "--at", 2)["biggest"] == 3
    assert answer("components")["largest"][0]["members"] == ["#tag", "Kraków", "Łódź"]
    found = answer("mine", "triangles", "--embeddings", tmp_path / "lines")
    assert found["perVertex"] == {"#tag": 1, "Kraków": 1, "Łódź": 1}
    assert (tmp_path / "lines").read_text() == "#tag Kraków Łódź\n"


@pytest.mark.parametrize("command", [["history"], ["components"], ["mine", "triangles"]])
def test_the_commands_are_told_what_the_first_line_is(tmp_path, command):
    def run(text, *options):
        return graphium(*command, saved(tmp_path, text), *options)

    rows = "x,y\ny,z\nz,x\n"
    assert "--has-header if" in run("De,A\n" + rows, "--header=src,dst").stderr
    assert "but --header names 2" in run(CSV, "--header=src,dst").stderr
    found = run("De,A\n" + rows, "--has-header"), run(rows, "--no-header")
    assert [each.returncode for each in found] == [0, 0]
    assert len({re.sub(r"[\d.]+ m?s\b", "", each.stdout) for each in found}) == 1


def test_a_name_is_not_taken_for_a_comment(tmp_path):
    path = saved(tmp_path, 'src,dst,time\n#a,"b\n# c",1\n')
    assert edges_in_history(path) == {("#a", "b\n# c")}
    assert components(saved(tmp_path, "#a #b 1\n#b c 2\nc d 3\n")) == [["#a", "#b", "c", "d"]]
    assert components(saved(tmp_path, "1,2\n#tag,2\n#3,4\n#x,y\n")) == [["#tag", "1", "2"]]


@pytest.mark.parametrize(
    ("text", "options", "edges"),
    [
        ("a,b\nb,c\n", {"has_header": False}, {("a", "b"), ("b", "c")}),
        ("from,to\n", {"has_header": False}, {("from", "to")}),
        ("0,1\n5,6\n", {"has_header": True}, {(5, 6)}),
        ("0,1\n5,6\n", {"has_header": False}, {(0, 1), (5, 6)}),
        ("0,1\n2,3\n", {}, {(0, 1), (2, 3)}),
        ('"a b 0",5\nb c 0,6\n', {}, {("a b 0", "5"), ("b c 0", "6")}),
        ("from,to\na,Route # 7\n", {}, {("a", "Route # 7")}),
        ("De,A\nx,y\n", {"has_header": True, "header": "dst,src"}, {("y", "x")}),
        ("Von,Nach\nx,y\n", {"header": "src,dst"}, {("x", "y")}),
        ("1 2 +1 1\n2 3 +1 2\n2 3 -1 3\n", {"header": "src,dst,op,time"}, {(1, 2)}),
        ("1,2,open\n2,3,open\n2,3,closed\n", {"header": "src,dst,op"}, {(1, 2)}),
        ("1,2,closed\n", {"header": "src,dst,ticket"}, {(1, 2)}),
        ("a,b\nann,bob\n", {}, {("ann", "bob")}),
        (
            "ann\tbob\t1,2,3,4\nbob\tcy\t5\n",
            {"header": "src,dst,"},
            {("ann", "bob"), ("bob", "cy")},
        ),
        ("from,to\nNA,EU\nAS,NA\n", {}, {("NA", "EU"), ("AS", "NA")}),
        ("target_id,source_id,time\n1,2,3\n", {}, {(2, 1)}),
    ],
)
def test_the_ends_are_found(tmp_path, text, options, edges):
    view = history.read(saved(tmp_path, text), **options).view(9)
    ends = (view.names.take(end).to_pylist() for end in (view.src, view.dst))
    assert set(zip(*ends, strict=True)) == edges


def test_lines_are_counted_through_comments_and_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(edge_lists, "_BLOCK_CHARACTERS", 64)
    text = "# top\n" + "".join(f" {n}  {n + 1} \r\n#c\r\n" for n in range(99))
    assert components(saved(tmp_path, text)) == [list(range(100))]
    with pytest.raises(InvalidInput, match="line 200: add_edge needs a dst"):
        components(saved(tmp_path, text + "7\n"))


def test_an_edge_list_may_come_through_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, PAIRS.encode())
    os.close(writing)
    assert components(f"/dev/fd/{reading}") == [[1, 2, 3], [8, 70]]
    os.close(reading)


@pytest.mark.parametrize(
    ("text", "readers", "message"),
    [
        ("ann,bob\nbob,cy\n", "all", "line 1 may be a header or an edge"),
        ("a,b\nb,c\na,b\n", "all", "line 1 may be a header or an edge"),
        ("v1 v2\nv3 v10\n", "all", "line 1 may be a header or an edge"),
        ("ann,bob\n5,bob\n", "all", "line 1 may be a header or an edge"),
        ("0,1\nann,bob\n", "all", "line 1 may be a header or an edge"),
        ("0,1,2\n501,502,7\n", "all", "line 1 may be a header or an edge"),
        ("a b 0,5\nb c 1,5\n", "all", "the comma in line 1 may be part of a number"),
        ("a b 0,5\nb c 1\n", "all", "the comma in line 1 may be part of a number"),
        ("#tag,3\n1,2\n", "all", "line 1 may be a comment or an edge"),
        ("1,2\n#DIV/0!,3\n", "all", "line 2: .* the error #DIV/0! in place"),
        ("#N/A\t#N/A\n1\t2\n2\t3\n", "all", "line 1: .* the error #N/A in place"),
        ("src;dst\n1;2\n2;#BEZUG!\n", "all", "line 3: .* the error #BEZUG! in place"),
        ("1,2\n2,NA\n3,NaN\n", "all", "line 2: NA stands in place of a number"),
        ("id,start,goal,time\n1,2,3,4\n", "all", "no column src.*--header"),
        ("5,2\n2,3,4\n", "all", "line 2 has more cells"),
        ("5,2,-7,100\n", [edges_in_history], "which column is the time"),
        ("src,dst,what\n1,2,new\n1,3,Deleted\n", "all", "line 3: what is Deleted, so it may"),
        ("% sym positive\n2 3 +1 7\n2 3 -1 8\n", "all", "line 3: column3 is -1, so it may"),
        ("from,to,status\n2,3,open\n2,3,closed\n", "all", "line 3: status is closed, so it may"),
        ("%%MatrixMarket matrix coordinate\n9 9 1\n1 2\n", "all", "a Matrix Market file"),
        ("type,src,dst\n0,1,2\n1,1,3\n", "all", "line 3: type is 1, so it may tell deletions"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, readers, message):
    for read in [components, edges_to_mine, edges_in_history] if readers == "all" else readers:
        with pytest.raises(InvalidInput, match=rf"edges\.txt: .*{message}"):
            read(saved(tmp_path, text))


@pytest.mark.parametrize("seed", range(8))
def test_rows_apply_one_by_one(tmp_path, seed):
    vertices, edges, lines, expected = set(), set(), ["op,src,dst"], []
    for kind, one, other in np.random.default_rng(seed).integers([9, 9, 9], size=(60, 3)).tolist():
        edge = min(one, other), max(one, other)
        if kind < 4:
            vertices, edges = vertices | {one, other}, edges | {edge}
            lines.append(f"add,{one},{other}")
        elif kind < 8:
            edges -= {edge}
            lines.append(f"delete,{one},{other}")
        else:
            vertices, edges = vertices - {one}, {each for each in edges if one not in each}
            lines.append(f"delete_vertex,{one},")
        groups = plain_components(9, np.array(list(edges), int).reshape(-1, 2))
        expected.append(sorted(group for group in groups if group[0] in vertices))
    path = saved(tmp_path, "\n".join(lines))
    reports = replay(path, after=range(1, 61), method=list(Method)[seed % 2])
    assert [sorted(each.members for each in report.largest) for report in reports] == expected
    assert edges_to_mine(path) == {(one, other) for one, other in edges if one != other}
