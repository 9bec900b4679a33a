import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from graphium.graph.ids import SLOTS, segment_ids
from tests.support.maps import Map


def ids_of(segments):
    """Take (way, nodes) for each segment."""
    ways = np.array([way for way, _ in segments])
    starts, ends = (np.array([nodes[end] for _, nodes in segments]) for end in (0, -1))
    return segment_ids(ways, starts, ends, lambda at: segments[at][1][1:-1]).tolist()


def splitmix64(seed):
    z = (seed + 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def test_ids_never_change():
    segments = [
        (1, [1, 2]),
        (1, [2, 1]),
        (161385861, [1734567890, 12884901890]),
        (2**33 - 1, [7, 7]),
        (-101, [2, -2]),
    ]
    assert ids_of(segments) == [1822109, 1967837, 169225341586993, 9007199254234560, -105289841]


@given(st.integers(-(2**42), 2**42), st.integers(-(2**62), 2**62), st.integers(-(2**62), 2**62))
def test_ids_follow_the_documented_formula(way, start, end):
    assert splitmix64(0) == 0xE220A8397B1DCDAF  # the generator's well-known first output
    slot = splitmix64(splitmix64(start) + end) >> 44
    assert ids_of([(way, [start, end])]) == [way * 2**20 + slot]


def test_rivals_take_the_next_slots_in_the_order_of_their_interior_nodes():
    [first] = ids_of([(1, [1, 2])])
    rivals = [(1, [1, 9, 2]), (1, [1, 2]), (1, [1, 8, 2])]
    assert ids_of(rivals) == [first + 2, first, first + 1]


def test_probing_wraps_within_the_way_and_moves_no_bystander():
    last, zero = 696418, 896154  # after node 1, they hash to the last slot and to 0
    ids = ids_of([(5, [1, last]), (5, [1, 9, last]), (5, [1, zero])])
    assert ids == [6 * SLOTS - 1, 5 * SLOTS + 1, 5 * SLOTS]


segment = st.tuples(st.integers(-2, 2), st.lists(st.integers(1, 3), min_size=2, max_size=4))


@given(st.lists(segment, min_size=1, max_size=40, unique_by=repr))
def test_ids_are_distinct_and_blind_to_order(segments):
    ids = ids_of(segments)
    assert len(set(ids)) == len(ids)
    assert [id // SLOTS for id in ids] == [way for way, _ in segments]
    assert ids_of(segments[::-1]) == ids[::-1]


def test_an_id_survives_edits_to_shape_tags_and_other_segments():
    before = Map("A-B-C-D\n  E", {"ABCD": "", "BE": ""})
    after = Map("A-x-B-C-D\n    E F", {"AxBCD": "highway=primary", "BE": "", "CF": ""})
    assert after.segment("AxB")["id"] == before.segment("AB")["id"]
    assert before.segment("BCD")["id"] not in after.graph()["id"].to_pylist()
