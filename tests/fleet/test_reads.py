"""The checker of recorded reads finds what it should, and nothing else."""

import math

import pytest

from tests.support.reads import Read, Switch, violations

THERE_AND_BACK = [Switch("v1", -math.inf, -math.inf), Switch("v2", 10, 20), Switch("v1", 30, 40)]


@pytest.mark.parametrize(
    ("reads", "broken"),
    [
        pytest.param([(1, 2, "v1"), (21, 22, "v2"), (41, 42, "v1")], 0, id="in order"),
        pytest.param([(11, 14, "v2"), (13, 15, "v1")], 0, id="overlapping"),
        pytest.param([(1, 50, "v2"), (21, 22, None)], 0, id="slow and failed"),
        pytest.param([(11, 12, "v2"), (13, 14, "v1")], 1, id="old after a read of new"),
        pytest.param([(21, 22, "v1")], 1, id="old after the commit"),
        pytest.param([(8, 9, "v2")], 1, id="new before the request"),
        pytest.param([(31, 32, "v1"), (33, 34, "v2")], 1, id="new after its rollback"),
        pytest.param([(1, 2, "v3")], 1, id="never activated"),
    ],
)
def test_histories(reads, broken):
    assert len(violations([Read("north", *read) for read in reads], THERE_AND_BACK)) == broken


def test_a_refused_version_may_not_be_served_and_an_unsettled_one_may():
    start, reads = THERE_AND_BACK[0], [Read("north", 50, 51, "v1"), Read("north", 60, 61, "v2")]
    assert violations(reads, [start, Switch("v2", 10, refused=True)])
    assert not violations(reads, [start, Switch("v2", 10)])
