"""What holds for every trace, on a grid of streets of all kinds."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from string import ascii_letters

import numpy as np
import pytest

from graphium.matching.trace import Trace
from graphium.routing.describing import line_along
from graphium.routing.request import Mode
from tests.support.drives import METRES_PER_DEGREE, Streets

SIDE = 7
KINDS = ["", "", "", "", "highway=primary", "oneway=yes", "access=private", "highway=footway"]
GRID = np.array(list(ascii_letters[: SIDE**2])).reshape(SIDE, SIDE)
PAIRS = [a + b for row in (*GRID, *GRID.T) for a, b in pairwise(row)]


@cache
def grid():
    kinds = np.random.default_rng(0).choice(KINDS, len(PAIRS)).tolist()
    return Streets("\n".join(map("".join, GRID)), dict(zip(PAIRS, kinds, strict=True)), step=0.0015)


def walk(chance, steps=12):
    letters = str(chance.choice(GRID.ravel()))
    while len(letters) <= steps:
        onward = [pair.replace(letters[-1], "") for pair in PAIRS if letters[-1] in pair]
        letters += chance.choice([letter for letter in onward if letter != letters[-2:-1]])
    return letters


def messy_trace(seed):
    chance = np.random.default_rng(seed)
    interval, noise = chance.choice([1, 3, 10, 60]), chance.choice([0, 5, 20, 60])
    wait = (chance.integers(12), chance.integers(1, 200))
    lons, lats, times, *_ = grid().drive(walk(chance), interval, 10, noise, seed, wait)
    count = len(lons)
    lats += (chance.random(count) < 0.05) * chance.normal(0, 0.003, count)
    times += (chance.random(count) < 0.01).cumsum() * 400_000
    accuracies = chance.choice([np.nan, 0, 5, 30, np.inf], count)
    headings = chance.choice([np.nan, -90, 10, 400], count)
    extras = (each if chance.random() < 0.6 else None for each in (times, accuracies, headings))
    return Trace(lons, lats, *extras)


@pytest.mark.parametrize("seed", range(20))
def test_a_close_trace_gives_the_walk_whatever_the_roads_allow(seed):
    letters = walk(np.random.default_rng(seed))
    (matching,) = grid().match(grid().drive(letters, 2, noise=4, seed=seed))
    named = np.array(grid().named(matching).split())[matching.metres > 20]
    assert named.tolist() == [a + b for a, b in pairwise(letters)]


@pytest.mark.parametrize("seed", range(20))
def test_a_line_gives_the_walk(seed):
    letters = walk(np.random.default_rng(seed))
    found = grid().matcher.match_line(*grid().line(letters, east=2, north=-2), None, False)
    assert grid().named(found.stretches).split() == [a + b for a, b in pairwise(letters)]
    assert (found.off_road, found.runner_up) == (0, None)


@pytest.mark.parametrize("seed", range(60))
def test_matchings_are_unbroken_and_in_order(seed):
    trace, reader = messy_trace(seed), grid().matcher.router.reader
    matchings = grid().match(trace, mode=list(Mode)[seed % len(Mode)])
    assert (np.diff([fix for matching in matchings for fix in matching.fixes]) > 0).all()
    for m in matchings:
        assert len(m.fixes) >= 2
        assert 0 <= m.confidence <= 1
        assert ((m.starts >= 0) & (m.starts <= m.ends) & (m.ends <= 1)).all()
        assert ((m.starts[m.steps] <= m.shares) & (m.shares <= m.ends[m.steps])).all()
        assert (np.diff(m.steps + m.shares) >= 0).all()
        assert (m.steps[0], m.steps[-1]) == (0, len(m.arcs) - 1)
        for n, (before, after) in enumerate(pairwise(grid().named(m).split())):
            assert before[-1] == after[0]
            assert m.ends[n] == pytest.approx(1 - m.starts[n + 1])
            assert m.ends[n] == pytest.approx(1) or before == after[::-1]
        for n in range(0, len(m.fixes), 25):
            share = m.shares[[n]]
            point = line_along(reader, m.arcs[m.steps[[n]]], share, share)[0] / 1e7
            assert point == pytest.approx([m.lons[n], m.lats[n]], abs=1e-6)
        offsets = np.hypot(m.lons - trace.lons[m.fixes], m.lats - trace.lats[m.fixes])
        assert m.distances == pytest.approx(offsets * METRES_PER_DEGREE, rel=0.01, abs=0.05)
        if trace.times is not None:
            assert (m.entered[1:] == m.left[:-1]).all()
            assert (m.entered[m.steps] <= trace.times[m.fixes] + 1e-3).all()
            assert (m.left[m.steps] >= trace.times[m.fixes] - 1e-3).all()


def test_threads_share_a_matcher():
    traces = list(map(messy_trace, range(12)))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(grid().matched, traces)) == list(map(grid().matched, traces))
