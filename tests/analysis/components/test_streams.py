"""Streams in files, from their bytes to the command's output."""

import json
import os

import numpy as np
import pytest

from graphium.analysis.components import streams
from graphium.analysis.components.replay import replay
from graphium.analysis.components.report import Method, SketchOptions
from graphium.errors import InvalidInput
from tests.support.edge_streams import binary, plain_components, random_updates, text, typed
from tests.support.in_process import graphium
from tests.support.needs import real_data

UPDATES = [(0, 0, 1), (0, 1, 2), (0, 4, 3), (1, 1, 0)]
GOOD = binary(6, UPDATES)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "updates"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def members(report):
    return [each.members for each in report.largest]


@pytest.mark.parametrize("method", list(Method))
@pytest.mark.parametrize("name", ["multiples1024.stream", "collegemsg-7day.stream"])
def test_the_answers_of_networkx_and_graphzeppelin(name, method):
    folder = real_data("analysis/streams")
    expected = json.loads((folder / "expected.json").read_text())[name]
    stops = [point["after_updates"] for point in expected["checkpoints"]]
    found = list(replay(folder / name, after=stops, top=5, method=method, options=SketchOptions(0)))
    assert [each.components for each in found] == expected["graphzeppelin_components"]
    for report, point in zip(found, expected["checkpoints"], strict=True):
        assert (report.method, report.warning) == (method, None)
        assert (report.components, report.singletons) == (point["components"], point["singletons"])
        assert [each.size for each in report.largest] == point["largest"]


@pytest.mark.parametrize("form", [binary, text])
def test_both_formats_in_many_blocks(saved, form, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_UPDATES", 7)
    updates = typed(random_updates(np.random.default_rng(1), 90))
    reports = list(replay(saved(form(90, updates)), after=[50, 0], top=90))
    assert [each.updates for each in reports] == [0, 50, len(updates)]
    for report in reports:
        expected = plain_components(90, np.array(updates)[: report.updates, 1:])
        assert members(report) == sorted(expected, key=len, reverse=True)


def test_text_as_an_editor_saves_it(saved):
    content = "\ufeff# a comment\r\n\r\n6 4\r\n0\t0\t1 \r\n 0  1 2\r\n\r\n0 4 3\r\n1 1 0"
    assert [members(each) for each in replay(saved(content))] == [[[1, 2], [3, 4], [0], [5]]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD[:-1], "offset 39: the stream is cut short after 3 of its 4 updates"),
        (GOOD[:-18], "offset 30: the stream is cut short after 2 of"),
        (GOOD[:7], "offset 7: the header is cut short"),
        (GOOD + b"\0", "offset 48: the stream goes on after the 4 updates"),
        (binary(6, [(0, 0, 1), (2, 0, 0)]), "offset 21: the type is 2"),
        (binary(6, [(0, 0, 1), (0, 0, 2), (0, 6, 0)]), "offset 30: there is no vertex 6"),
        (binary(0, [(0, 0, 0)]), "offset 12: there is no vertex 0"),
        (binary(2**32 - 1, []), "4,294,967,295 vertices"),
        ("", "it is empty"),
        ("0 1 2\n", "a stream that lacks its first line, VERTICES UPDATES"),
        ("6 3\n0 0 1\n\n0 1 2\n", "line 5: the stream is cut short after 2 of its 3"),
        ("6 2\n0 0 1\n0 1", "line 3: an update is TYPE VERTEX VERTEX, not '0 1'"),
        ("6 2\n0 0 1\n0 -1 2\n", "line 3: an update is"),
        ("6 2\n0 0 1\n\n256 1 2\n", "line 4: the type is 256"),
        ("6 1\n0 0 4294967297\n", "line 2: there is no vertex 4294967297"),
        ("6 1\n0 0 1\n0 1 2\n", "line 3: the stream goes on"),
        ("6 1\n" + "7" * 5000, "line 2: it has more than 1000 characters"),
    ],
    ids=lambda value: value if " " in str(value) and len(value) < 70 else "",
)
def test_a_bad_stream_is_refused_with_its_place(saved, content, message):
    with pytest.raises(InvalidInput, match=message):
        list(replay(saved(content)))


def test_a_cut_is_found_in_a_pipe_too():
    reading, writing = os.pipe()
    os.write(writing, GOOD[:-5])
    os.close(writing)
    reports = replay(f"/dev/fd/{reading}", after=[2])
    assert next(reports).components == 4
    with pytest.raises(InvalidInput, match="offset 39: the stream is cut short after 3"):
        next(reports)
    os.close(reading)


def test_a_second_insertion_removes_the_edge_and_both_methods_say_so(saved):
    path = saved(text(3, [(0, 0, 1), (0, 1, 0), (0, 1, 2)]))
    (exact,), (sketched,) = replay(path), replay(path, method=Method.SKETCH)
    assert members(exact) == members(sketched) == [[1, 2], [0]]
    assert "inserts one that is there" in exact.warning
    assert sketched.warning == exact.warning
    with pytest.raises(InvalidInput, match="after 0 to 3 updates"):
        list(replay(path, after=[4]))


@pytest.mark.parametrize("seed", range(12))
def test_an_edge_that_a_deletion_has_made_never_joins_components_unnoticed(saved, seed):
    chance = np.random.default_rng(seed)
    halves = [typed(chance.integers(start, start + 20, (400, 2))) for start in (0, 20)]
    ends = chance.permutation([chance.integers(20), chance.integers(20, 40)]).tolist()
    loop, again = (0, 5, 5), [(0, 40, 41)] * 2 * (seed % 2)  # which keeps the number of edges right
    valid = [*halves[0], loop, *halves[1]]
    path = saved(binary(42, [*valid, (1, *ends), *again]))
    for method in Method:
        before, after = replay(path, after=[len(valid)], method=method, options=SketchOptions(seed))
        assert (before.components, before.warning) == (4, None)
        named = f"deletes the edge {min(ends)}-{max(ends)}, which is absent"
        assert (named if method == Method.SKETCH else "deletes an edge") in after.warning


def test_the_command(saved, tmp_path):
    options = ["--sketch", "--threads", 2, "--disk", tmp_path, "--after", 3, "--top", 1]
    done = graphium("components", saved(GOOD), *options, "--json")
    first, last = map(json.loads, done.stdout.splitlines())
    assert first["largest"] == [{"size": 3, "members": [0, 1, 2]}]
    assert last == {
        "components": 4,
        "singletons": 2,
        "method": "sketch",
        "largest": [{"size": 2, "members": [1, 2]}],
        "vertices": 6,
        "updates": 4,
    }
