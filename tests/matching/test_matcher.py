"""Traces on drawn maps. Small letters are places between the junctions."""

from functools import cache

import numpy as np
import pytest

from graphium.errors import InvalidInput
from graphium.matching.trace import Trace
from graphium.routing.request import Mode
from tests.support.drives import METRES_PER_DEGREE, Streets


@cache
def town(middle="", **more):
    return Streets(
        """
        A-a---------B----m----C---------d-D
                    |         |
                    |    x    |
                    e         |
                    |         |
                    |         |
                    E----f----F
        """,
        {"AB": "", "BC": middle, "CD": "", "BEFC": ""},
        **more,
    )


@cache
def carriageways(tags="oneway=yes", back="DC"):
    """Two roads that are 11 m apart."""
    drawing = "\n".join(
        [f"A-a{'-' * 60}b-B", f"C-c{'-' * 60}d-D"],
    )
    return Streets(drawing, {"AB": tags, back: tags, "CA": "", "BD": ""}, step=0.0001)


def moved(trace, fixes, north):
    lats = trace.lats.copy()
    lats[fixes] += north / METRES_PER_DEGREE
    return trace._replace(lats=lats)


def only(trace, fixes):
    return Trace._make(None if values is None else values[fixes] for values in trace)


def test_fixes_have_their_shares_and_segments_their_times():
    trace = town().drive("aBCd")
    (matching,) = town().match(trace)
    assert town().named(matching) == "AB BC CD"
    assert matching.fixes.tolist() == list(range(len(trace.lons)))
    assert matching.starts == pytest.approx([2 / 12, 0, 0], abs=1e-3)
    assert matching.ends == pytest.approx([1, 1, 10 / 12], abs=1e-3)
    assert matching.metres == pytest.approx([222.6] * 3, abs=0.1)
    assert matching.entered == pytest.approx([0, 22_200, 44_400], abs=10)
    assert matching.left == pytest.approx([22_200, 44_400, 66_600], abs=10)
    characters = np.array([0, 12, 22])[matching.steps]
    characters = characters + matching.shares * np.array([12, 10, 12])[matching.steps]
    assert 9 + 0.0002 * characters == pytest.approx(trace.lons, abs=1e-6)
    assert matching.lons == pytest.approx(trace.lons, abs=1e-6)
    assert matching.confidence > 0.9


def test_distances_are_metres_to_the_road():
    (matching,) = town().match(moved(town().drive("aBCd"), slice(None), 6))
    assert matching.distances == pytest.approx(6, abs=0.1)
    assert not matching.lats.any()


def test_a_trace_needs_no_times():
    (matching,) = town().match(town().drive("dCFEBa", interval=5)._replace(times=None))
    assert town().named(matching) == "DC CFEB BA"
    assert np.isnan([matching.entered, matching.left]).all()


def test_times_may_be_whole_minutes():
    trace = town().drive("aBEFCd", interval=5)
    assert town().matched(trace._replace(times=trace.times // 60_000 * 60_000)) == ["AB BEFC CD"]


@pytest.mark.parametrize(("interval", "noise"), [(1, 5), (1, 15), (10, 10), (45, 20)])
@pytest.mark.parametrize("seed", range(5))
def test_drift_changes_no_road(interval, noise, seed):
    trace = town().drive("aBEFCd", interval, noise=noise, seed=seed)
    assert town().matched(trace) == ["AB BEFC CD"]


def test_drift_towards_the_other_carriageway_is_no_wrong_way():
    trace = moved(carriageways().drive("ab"), slice(20, 45), -9)
    assert carriageways().matched(trace) == ["AB"]


@pytest.mark.parametrize("outliers", [[0], [30], [30, 31], [20, 40], [67]])
@pytest.mark.parametrize("north", [-133, 300, 5_000_000])
def test_outliers_are_left_out(outliers, north):
    (matching,) = town().match(moved(town().drive("aBCd"), outliers, north))
    assert town().named(matching) == "AB BC CD"
    assert sorted(set(range(68)) - set(matching.fixes.tolist())) == outliers


@pytest.mark.parametrize("every", [3, 5, 10])
def test_an_outlier_between_rare_fixes_splits_nothing(every):
    whole = town().drive("aBCd")
    trace = Trace._make(None if values is None else values[::every] for values in whole)
    for outlier in range(2, len(trace.lons) - 2):
        (matching,) = town().match(moved(trace, [outlier], 500))
        assert outlier not in matching.fixes


@pytest.mark.parametrize("seed", range(5))
def test_standing_at_a_junction_adds_no_road(seed):
    trace = town().drive("aBCd", noise=6, seed=seed, wait=(1, 900))
    (matching,) = town().match(trace)
    assert town().named(matching) == "AB BC CD"
    assert matching.left[-1] - matching.entered[0] == trace.times[-1]


def test_the_time_of_standing_is_spent_on_its_segment():
    (matching,) = town().match(town().drive("aBmCd", noise=5, wait=(2, 600)))
    assert (matching.left - matching.entered) / 1000 == pytest.approx([22, 622, 22], abs=3)


@pytest.mark.parametrize("seed", range(5))
def test_a_parked_vehicle_goes_nowhere(seed):
    (matching,) = town().match(town().drive("m", noise=5, seed=seed, wait=(0, 1200)))
    assert town().named(matching) in ("BC", "CB")
    assert matching.metres.sum() < 25


@pytest.mark.parametrize("interval", [1, 5])
def test_a_u_turn_within_a_segment(interval):
    (matching,) = town().match(town().drive("aBmBa", interval, noise=2))
    assert town().named(matching) == "AB BC CB BA"
    assert matching.ends[1] == pytest.approx(0.5, abs=0.15)
    assert matching.starts[2] == pytest.approx(1 - matching.ends[1])


def test_a_u_turn_at_a_dead_end():
    assert town().matched(town().drive("mCDCm", interval=3)) == ["BC CD DC CB"]


def test_a_short_gap_is_bridged_and_a_long_one_splits():
    trace = town().drive("aBCd")
    trace = only(trace, np.r_[:15, 50:68])
    assert town().matched(trace) == ["AB BC CD"]
    trace.times[15:] += 3_600_000
    first, second = town().match(trace)
    assert (town().named(first), town().named(second)) == ("AB", "CD")
    assert second.fixes.tolist() == list(range(15, 33))
    assert town().matched(trace, split_gaps=False) == ["AB BC CD"]


def test_a_jump_that_nobody_could_make_splits():
    trace = only(town().drive("aBCd"), np.r_[:12, 56:68])
    assert town().matched(trace._replace(times=1000.0 * np.arange(24))) == ["AB", "CD"]


@pytest.mark.parametrize("interval", [1, 5, 10])
def test_a_road_that_the_map_lacks_is_not_replaced_by_a_detour(interval):
    streets = Streets(
        "\n".join(["A-a---------B              C---------d-D", *[" "] * 20, f"{'E':>13}{'F':>15}"]),
        {"AB": "", "CD": "", "BEFC": ""},
    )
    assert streets.matched(streets.drive("ad", interval)) == ["AB", "CD"]


def test_a_trace_that_only_crosses_roads_matches_none():
    streets = Streets(
        "\n".join(["     x", *" " * 5, "A---------B", *" " * 5, "     y"]), {"AB": ""}
    )
    assert streets.matched(streets.drive("xy")) == []


@pytest.mark.parametrize("north", [80, 100_000])
def test_a_trace_beside_the_roads_matches_none(north):
    assert town().matched(moved(town().drive("aBCd"), slice(None), north)) == []


RESTRICTED = [
    "access=private",
    "motor_vehicle=destination",
    "motor_vehicle=no",
    "highway=pedestrian",
    "highway=cycleway",
    "oneway=-1",
]


@pytest.mark.parametrize("tags", RESTRICTED)
@pytest.mark.parametrize("interval", [1, 10])
def test_a_restricted_road_is_matched_if_the_fixes_are_on_it(tags, interval):
    assert town(tags).matched(town().drive("aBCd", interval, noise=4)) == ["AB BC CD"]


@pytest.mark.parametrize("tags", RESTRICTED[2:])
def test_a_closed_road_is_not_assumed_between_fixes(tags):
    trace = only(town().drive("aBEFCd"), [0, 10, -11, -1])
    assert town().matched(trace) == ["AB BC CD"]
    assert town(tags).matched(trace) == ["AB BEFC CD"]


def test_a_banned_turn_is_matched_only_if_it_was_seen():
    streets = Streets(
        """
        A-a---B---C
              |   |
              D---E
              |
              f
              F
        """,
        {"AB": "", "BCED": "", "BD": "", "DF": ""},
        restrictions=[("AB", "B", "BD", "restriction=no_right_turn")],
    )
    assert streets.matched(streets.drive("aBDf")) == ["AB BD DF"]
    assert streets.matched(only(streets.drive("aBCEDf"), [0, -1])) == ["AB BCED DF"]


@pytest.mark.parametrize(
    ("mode", "speed", "road"),
    [
        (Mode.CAR, 14, "highway=primary"),
        (Mode.TRUCK, 12, "highway=primary"),
        (Mode.BUS, 10, "highway=busway"),
        (Mode.BIKE, 8, "highway=cycleway"),
        (Mode.PEDESTRIAN, 3, "highway=steps"),
        (Mode.PEDESTRIAN_BARRIERFREE, 1, "highway=footway"),
    ],
)
def test_each_mode_takes_its_own_of_two_roads(mode, speed, road):
    other = "highway=steps" if mode is not Mode.PEDESTRIAN else "highway=motorway"
    streets = Streets(f"A-a{'-' * 30}b-B\nC{'-' * 34}D", {"AB": road, "CD": other}, step=0.0001)
    trace = moved(streets.drive("ab", speed=speed), slice(None), -5.5)
    assert streets.matched(trace, mode=mode) == ["AB"]


def test_confidence_is_low_between_two_roads():
    streets = carriageways(back="CD")
    on, between = (moved(streets.drive("ab"), slice(None), north) for north in (0, -5.5))
    assert streets.match(on)[0].confidence > 0.9
    assert streets.match(between)[0].confidence < 0.2
    assert not streets.match(on)[0].alternatives.any()
    assert streets.match(between)[0].alternatives.min() == 1


def test_confidence_is_low_where_the_fixes_are_further_off_than_they_state():
    trace = moved(town().drive("aBCd"), slice(None), 16)
    (matching,) = town().match(trace._replace(accuracies=np.full(68, 5.0)))
    assert matching.confidence < 0.3


@pytest.mark.parametrize(("heading", "expected"), [(90, "BC"), (270, "CB")])
def test_a_heading_tells_the_direction_of_a_standing_vehicle(heading, expected):
    trace = town().drive("m", wait=(0, 3))
    assert town().matched(trace._replace(headings=np.full(4, heading))) == [expected]


def test_hairpins_of_one_segment_are_told_apart():
    streets = Streets(
        """
        A-a-----------B
        D-------------C
        E-----------f-F
        """,
        {"ABCDEF": ""},
    )
    (matching,) = streets.match(streets.drive("aBCDEf", interval=3, noise=6))
    assert len(matching.arcs) == 1
    assert np.diff(matching.shares).max() < 0.08


def test_across_the_antimeridian():
    streets = town(origin=(179.997, -16.8))
    (matching,) = streets.match(trace := streets.drive("aBEFCd", noise=3))
    assert streets.named(matching) == "AB BEFC CD"
    assert len(matching.fixes) == len(trace.lons)
    assert np.abs(matching.lons).max() <= 180
    assert matching.distances.max() < 15


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_fixes_match_nothing(count):
    assert town().match(only(town().drive("aB"), slice(count))) == []


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        (Trace([9, 9], [0]), "2 points cannot have 1 lats"),
        (Trace([9, 9], [0, 91]), r"point 2 \(9.0,91.0\) is out of range"),
        (Trace([np.nan, 9], [0, 0]), "point 1 .* is out of range"),
        (Trace([9, 9], [0, 0], [0, np.nan]), "point 2 has no time"),
        (Trace([9, 9], [0, 0], [5, 4]), "point 2 is earlier"),
    ],
)
def test_a_bad_trace_is_refused(trace, message):
    with pytest.raises(InvalidInput, match=message):
        town().match(trace)
