"""The temporal graph against a plain replay and known answers, and its analysers."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphium.analysis.history import Event, Op, TemporalGraph, analyse, read, time_range
from graphium.errors import InvalidInput, TooLarge
from graphium.util.times import duration_text, parse_duration, parse_time
from tests.analysis.history.answers import contents, untimed
from tests.support.needs import real_data

WINDOWS = [None, 0, 2, 5]
VERTICES = st.integers(0, 3)
WEIGHTS = st.fixed_dictionaries({}, optional={"weight": st.integers(0, 9)})
EVENTS = st.lists(
    st.builds(
        Event, st.sampled_from(list(Op)[:3]), st.integers(-2, 6), VERTICES, st.none(), WEIGHTS
    )
    | st.builds(
        Event,
        st.sampled_from([Op.ADD_EDGE, *list(Op)[3:]]),
        st.integers(-2, 6),
        VERTICES,
        VERTICES,
        WEIGHTS,
        st.sampled_from([None, 1]),
    ),
    min_size=5,
    max_size=40,
)


def replayed(events, time, window):
    """Apply the events one by one, in order of time and with deletions last."""
    added, weights = {}, {}
    for event in sorted(events, key=lambda event: (event.time, "DELETE" in event.op.name)):
        subject = event.src if event.dst is None else (event.src, event.dst, event.key)
        if event.time > time:
            break
        if "weight" in event.properties:
            weights.setdefault(subject, []).append((event.time, event.properties["weight"]))
        if "ADD" in event.op.name:
            added |= dict.fromkeys({subject, event.src, event.dst} - {None}, event.time)
        elif "DELETE" in event.op.name:
            added = {
                each: when
                for each, when in added.items()
                if each != subject and not (isinstance(each, tuple) and subject in each[:2])
            }
    shown = [each for each, when in added.items() if window is None or when >= time - window]
    return tuple(
        {each: max(weights.get(each, [(0, None)]))[1] for each in shown if isinstance(each, kind)}
        for kind in (int, tuple)
    )


@given(EVENTS)
def test_every_view_is_that_of_a_replay(events):
    graph = TemporalGraph(events)
    for time in range(-3, 8):
        for view in graph.views(time, WINDOWS):
            assert contents(view) == replayed(events, time, view.window)


@given(EVENTS, st.randoms(use_true_random=False), st.sampled_from([3, "three"]))
def test_arrival_order_and_repeats_never_matter(events, chance, third):
    def renamed(vertex):
        return third if vertex == 3 else vertex

    events = [replace(e, src=renamed(e.src), dst=renamed(e.dst)) for e in events]
    arriving = events + chance.sample(events, 3)
    chance.shuffle(arriving)
    cut = chance.randrange(len(arriving))
    one, other = TemporalGraph(events), TemporalGraph(arriving[:cut]).plus(arriving[cut:])
    for time in range(-2, 7, 2):
        for views in zip(one.views(time, WINDOWS), other.views(time, WINDOWS), strict=True):
            first, second = ([list(part.items()) for part in contents(view)] for view in views)
            assert first == second  # in the same order, so sums of floats agree too


def test_properties_of_mixed_types_meet_as_numbers_or_text():
    events = [Event("add_vertex", 0, at, None, {"weight": v}) for at, v in enumerate([1, 2.5, [3]])]
    assert contents(TemporalGraph(events[:1], events[1:2]).view(0))[0] == {0: 1, 1: 2.5}
    for graph in (TemporalGraph(events), TemporalGraph(*([event] for event in events))):
        assert contents(graph.view(0))[0] == {0: "1", 1: "2.5", 2: "[3]"}


@pytest.mark.parametrize("name", ["collegemsg", "deletions"])
def test_the_known_answers(name):
    folder = real_data("analysis/temporal")
    case = json.loads((folder / "expected.json").read_text())[name]
    graph, expected = read(folder / case["file"]), case["views"]
    assert len(graph.events) == case["events"]
    found = [next(analyse(graph, [view["time"]], [view["windowsize"]])) for view in expected]
    if span := case.get("range"):
        expected += map(json.loads, (folder / span["file"]).read_text().splitlines())
        times = time_range(span["start"], span["end"], span["jump"])
        found += analyse(graph, times, span["windows"])
    empty = dict.fromkeys(next(view["closed"] for view in expected if view["closed"]), 0)
    assert untimed(found) == [
        {"time": view["time"], "windowsize": view["windowsize"], **(view["closed"] or empty)}
        for view in expected
    ]


def answer(edges, analyser, time=0, **properties):
    events = [
        Event("add_edge", 0, *edge, {name: values[at] for name, values in properties.items()}, at)
        for at, edge in enumerate(edges)
    ]
    return next(analyse(TemporalGraph(events), [time], analyser=analyser))


def test_islands_alone_have_no_proportion_without_islands():
    found = answer(["aa", "bb"], "ConnectedComponents")
    assert (found["totalIslands"], found["proportion"]) == (2, 0.5)
    assert found["proportionWithoutIslands"] == 0


def test_degrees():
    found = answer(["ab", "ab", "cb", "bd"], "degree")
    assert (found["total"], found["averageDegree"], found["maxDegree"]) == (4, 2, 4)
    assert found["top"][:2] == [
        {"id": "b", "degree": 4, "inDegree": 3, "outDegree": 1},
        {"id": "a", "degree": 2, "inDegree": 0, "outDegree": 2},
    ]


def test_pagerank_solves_its_equations():
    edges = np.random.default_rng(1).integers([6, 9], size=(30, 2))  # 6 to 8 have no way out
    links = np.zeros((9, 9))
    np.add.at(links, (edges[:, 1], edges[:, 0]), 1)
    links[:, links.sum(0) == 0] = 1
    ranks = np.linalg.solve(np.eye(9) - 0.85 * links / links.sum(0), np.full(9, 0.15 / 9))
    top = answer(edges.tolist(), "pagerank")["top"]
    assert [each["id"] for each in top] == np.argsort(-ranks).tolist()
    assert [each["rank"] for each in top] == pytest.approx(sorted(ranks, reverse=True), abs=1e-8)


def test_a_road_leads_in_its_open_directions():
    top = answer(["ab", "bc"], "degree", access_tow=[4, 0], access_bkw=[4, 4])["top"]
    assert {each["id"]: each["inDegree"] for each in top} == {"a": 1, "b": 2, "c": 0}


def test_length_by_class():
    lengths, kinds = [100_000, 25_000, 50_000], ["path", None, "path"]
    found = answer(["ab", "bc", "cd"], "length", length_cm=lengths, street_type=kinds)
    assert (found["total"], found["classes"]) == (1.75, {"path": 1.5, "unknown": 0.25})
    with pytest.raises(InvalidInput, match="needs roads"):
        answer(["ab"], "length")


@pytest.mark.parametrize(
    "analyser", ["components", "degree", "pagerank", "length", lambda v: 1 / 0]
)
def test_an_empty_view_has_a_total_of_zero(analyser):
    assert answer(["ab"], analyser, time=-1)["total"] == 0
    assert answer([], analyser)["total"] == 0


def test_an_own_analyser_is_held_to_json_and_named_when_it_fails():
    assert answer(["ab", "cb"], lambda view: {"last": view.src.max()})["last"] == 2
    with pytest.raises(InvalidInput, match="failed at 1970-01-01T00:00:00Z: ZeroDivisionError"):
        answer(["ab"], lambda view: 1 / 0)
    with pytest.raises(InvalidInput, match="must return a dict"):
        answer(["ab"], lambda view: 1)


def test_a_range_ends_exactly_at_its_end():
    assert [time_range(0, end, 4) for end in (0, 8, 10)] == [[0], [0, 4, 8], [0, 4, 8, 10]]
    for start, step, kind in [(1, 1, InvalidInput), (0, 0, InvalidInput), (-(10**12), 1, TooLarge)]:
        with pytest.raises(kind):
            time_range(start, 0, step)


def test_times_and_durations():
    august = ["2016-08-01", "2016-08-01 00:00", "2016-08-01T02:00+02:00", "1470009600000"]
    assert {parse_time(text) for text in august} == {1_470_009_600_000}
    assert {parse_duration(text) for text in ["5400000", "90m", "1.5h", "1h30min"]} == {5_400_000}
    assert [duration_text(parse_duration(text)) for text in ["1y", "1500"]] == ["365d", "1500ms"]
    for text in ["01/08/2016", "2016-13-01", "1470009600000000", "1.47E+12", ""]:
        with pytest.raises(InvalidInput, match="time"):
            parse_time(text)
    for text in ["-1d", "1M", "d", "1.5", "0.5ms", "99999y", "1d2", ""]:
        with pytest.raises(InvalidInput, match="is not a duration"):
            parse_duration(text)
