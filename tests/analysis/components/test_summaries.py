"""Sketches and the exact methods against a plain replay."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest

from graphium.analysis.components.exact import BitMatrix, EdgeList
from graphium.analysis.components.replay import cheapest
from graphium.analysis.components.report import Method, SketchOptions
from graphium.analysis.components.sketches import OutOfSamples, Sketches
from graphium.errors import InvalidInput, TooLarge
from tests.support.edge_streams import components_of, plain_components, random_updates


@pytest.fixture(params=["list", "matrix", "sketches", "threads", "disk"])
def make(request, tmp_path):
    return {
        "list": EdgeList,
        "matrix": BitMatrix,
        "sketches": lambda n: Sketches(n, SketchOptions(seed=1)),
        "threads": lambda n: Sketches(n, SketchOptions(seed=2, threads=3, batch=2)),
        "disk": lambda n: Sketches(n, SketchOptions(seed=3, threads=2, batch=3, disk=tmp_path)),
    }[request.param]


def test_a_thousand_random_streams_get_no_wrong_answer():
    for seed in range(1000):
        chance = np.random.default_rng(seed)
        vertices = int(2 ** chance.uniform(1, 7.5))
        pairs, sketches = random_updates(chance, vertices), Sketches(vertices, SketchOptions(seed))
        sketches.toggle(pairs)
        assert components_of(sketches) == plain_components(vertices, pairs), seed


def test_too_few_columns_give_an_error_or_the_right_answer():
    outcomes = Counter()
    for seed in range(100):
        pairs = random_updates(np.random.default_rng(seed), 60)
        sketches = Sketches(60, SketchOptions(seed, columns=1))
        sketches.toggle(pairs)
        try:
            outcomes[components_of(sketches) == plain_components(60, pairs)] += 1
        except OutOfSamples:
            outcomes["error"] += 1
    assert set(outcomes) == {True, "error"}


@pytest.mark.parametrize("vertices", [1, 2, 33, 1500])
def test_queries_in_mid_stream_leave_a_summary_intact(make, vertices):
    pairs, summary = random_updates(np.random.default_rng(vertices), vertices), make(vertices)
    for number, block in enumerate(np.array_split(pairs, 20)):
        summary.toggle(block)
        if number % 9 == 1:
            assert components_of(summary) == plain_components(vertices, pairs[: summary.updates])
    assert summary.updates == len(pairs)


def test_no_vertices_make_no_components(make):
    assert components_of(make(0)) == []


def test_parts_merge_to_the_whole_even_if_one_deletes_what_another_inserts(make):
    pairs = random_updates(np.random.default_rng(5), 200)
    whole, merged, other = make(200), make(200), make(200)
    whole.toggle(pairs)
    merged.toggle(pairs[::2])
    other.toggle(pairs[1::2][::-1])
    merged.merge(other)
    assert np.array_equal(merged.words(), whole.words())
    assert components_of(merged) == plain_components(200, pairs)


def test_unlike_sketches_do_not_merge():
    with pytest.raises(InvalidInput, match="same vertices, seed"):
        Sketches(9, SketchOptions(seed=1)).merge(Sketches(9, SketchOptions(seed=2)))


@pytest.mark.parametrize("edges", [[(0, 5)], [(-1, 2)], [(0.5, 1)], [1, 2], [(0, 1, 2)]])
def test_bad_edges_never_reach_the_kernels(make, edges):
    with pytest.raises(InvalidInput):
        make(5).toggle(edges)


@pytest.mark.parametrize("on_disk", [False, True])
def test_memory_does_not_grow_with_the_edges(tmp_path, on_disk):
    chance, options = np.random.default_rng(0), SketchOptions(0, disk=tmp_path if on_disk else None)
    Sketches(2).toggle([(0, 1)])  # compiles
    peaks = []
    for blocks in (40, 160):
        tracemalloc.start()
        sketches = Sketches(2000, options)
        for _ in range(blocks):
            sketches.toggle(chance.integers(0, 2000, (10_000, 2)))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
    assert peaks[1] / Sketches.bytes_for(2000, options) == pytest.approx(1 - on_disk, abs=0.15)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("vertices", "updates", "method", "kind"),
    [
        (1_000_000, 1_500_000, None, EdgeList),
        (8192, 20_000_000, None, BitMatrix),
        (1_000_000, 10**10, None, Sketches),
        (1_000_000, 10**10, Method.EXACT, BitMatrix),
        (10, 10, Method.SKETCH, Sketches),
    ],
)
def test_the_cheapest_method_is_chosen(vertices, updates, method, kind):
    assert cheapest(vertices, updates, method).func is kind


def test_sketches_that_cannot_fit_are_refused_at_once(tmp_path):
    with pytest.raises(TooLarge, match="--disk"):
        Sketches(10**8, SketchOptions(columns=4096))
    with pytest.raises(TooLarge, match="free space"):
        Sketches(10**8, SketchOptions(columns=40960, disk=tmp_path))
