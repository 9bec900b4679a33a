"""The weights from and to landmarks."""

import numpy as np
import pytest

from graphium.routing.building.builder import build_network
from graphium.routing.building.junction_graph import JunctionGraph
from graphium.routing.request import Mode
from graphium.routing.rules.kinds import Use
from tests.support.random_graphs import random_graph


def plain_least(tails, heads, weights, starts, count):
    least, before = np.full(count, np.inf), None
    least[starts] = 0
    while not np.array_equal(least, before):
        before = least.copy()
        np.minimum.at(least, heads, least[tails] + weights)
    return least


@pytest.mark.parametrize("roads", [1, 5, 250, 300, 400, 800])
def test_junctions_that_are_taken_out_get_the_weights_of_a_plain_search(roads):
    """There are dead ends, rings, loops, parallels, one-ways and roads that weigh nothing."""
    random = np.random.default_rng(roads)
    heads = random.integers(0, min(roads, 300), 2 * roads, np.int32)
    tails, count = heads[np.arange(len(heads)) ^ 1], heads.max() + 1
    weights = random.choice([*range(9), np.inf], len(heads)).astype(np.float32)
    starts = random.choice(heads, (2, 3))
    searches = [(own, is_back) for own in starts for is_back in (False, True)]
    found = JunctionGraph(heads, starts.ravel()).least_weights(weights.copy(), searches)
    for least, (own, is_back) in zip(found, searches, strict=True):
        ends = (heads, tails) if is_back else (tails, heads)
        np.testing.assert_array_equal(least, plain_least(*ends, weights, own, count))


def test_no_link_weighs_less_than_the_landmarks_say_and_many_weigh_just_that():
    network = build_network(random_graph(3000), Mode.CAR)
    tails, heads = network.turns.onward.tails(), network.turns.onward.heads
    is_through = network.use[tails] == Use.THROUGH
    tails, heads = tails[is_through], heads[is_through]
    for landmarks, weights in [
        (network.landmark_metres, network.centimetres / 100 * network.length_factor),
        (network.landmark_seconds, network.seconds * network.factor + network.delay),
    ]:
        for least in landmarks.T:
            known = np.isfinite(least[tails])
            slack = least[tails[known]] + weights[tails[known]] - least[heads[known]]
            assert slack.min() > -0.01
            assert np.mean(slack < 0.01) > 0.2
