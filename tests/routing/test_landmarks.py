"""The weights from and to landmarks."""

import numpy as np
import pytest

from graphium.routing.building.builder import build_network
from graphium.routing.building.least_weights import least_weights
from graphium.routing.request import Mode
from graphium.routing.rules.kinds import Use
from graphium.routing.topology.turns import links_between
from tests.support.random_graphs import random_graph


def plain_least(tails, heads, weights, starts, count):
    least, before = np.full(count, np.inf), None
    least[starts] = 0
    while not np.array_equal(least, before):
        before = least.copy()
        np.minimum.at(least, heads, least[tails] + weights)
    return least


@pytest.mark.parametrize("count", [1, 5, 250, 300, 400, 800])
@pytest.mark.parametrize("choices", [range(9), [0, 0, 0, 1], [1, 1, 2, 3, 5000]])
def test_the_weights_are_those_of_a_plain_search(count, choices):
    """There are dead ends, loops, parallels, and states that weigh nothing or very much."""
    random = np.random.default_rng(count)
    links = links_between(*random.integers(0, count, (2, 2 * count), np.int32), count)
    of_states, of_links = (random.choice(choices, n).astype("f") for n in (count, 2 * count))
    tails, starts = links.tails(), random.choice(count, 3)
    for given, weights in [(of_links, of_states[tails] + of_links), (None, of_states[tails])]:
        expected = plain_least(tails, links.heads, weights, starts, count)
        np.testing.assert_array_equal(least_weights(links, of_states, given, starts), expected)


def test_no_link_weighs_less_than_the_landmarks_say_and_the_best_weigh_just_that():
    """If the landmarks left out the turns, a search would take up to three times as long."""
    network = build_network(random_graph(3000), Mode.CAR)
    tails, heads = network.turns.onward.tails(), network.turns.onward.heads
    is_through = network.use[tails] == Use.THROUGH
    metres = (network.centimetres / 100 * network.length_factor)[tails]
    seconds = (network.seconds * network.factor + network.delay)[tails] + network.turn_seconds
    for landmarks, weights in [
        (network.landmark_metres, metres),
        (network.landmark_seconds, seconds),
    ]:
        for least, ends in zip(landmarks.T, [heads] * 4 + [tails] * 2, strict=False):
            known = is_through & np.isfinite(least[tails])
            slack = least[tails[known]] + weights[known] - least[heads[known]]
            assert slack.min() > -0.01
            assert len(set(ends[known][slack < 0.01])) > 0.9 * len(set(ends[known]))
