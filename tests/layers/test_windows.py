"""The arrays that searches read, against looking at each record, place and moment."""

import random
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from graphium.layers.records import removals
from graphium.routing.live.closures import CurrentClosures
from graphium.routing.live.speeds import LiveTravelTimes
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Mode
from tests.support.layered_town import HOUR, START, Roads, on

ZONE = ZoneInfo("Etc/GMT-1")
ROADS = "AB", "BC", "BDEC"
HOURS = {
    None: lambda time: True,
    "Fr 10:00-12:00": lambda time: time.weekday() == 4 and 10 <= time.hour < 12,
    "11:30-14:00": lambda time: (11, 30) <= (time.hour, time.minute) < (14, 0),
    "22:00-02:00": lambda time: not 2 <= time.hour < 22,
    "Sa": lambda time: time.weekday() == 5,
}


@pytest.fixture
def roads(tmp_path):
    return Roads(tmp_path)


def random_record(dice):
    start, end = dice.choice([(0, 4), sorted(dice.sample(range(5), 2))])
    since, until = (START + HOUR * each // 2 for each in sorted(dice.sample(range(40), 2)))
    return on(
        dice.choice(ROADS),
        directionTow=dice.choice([None, True, False]),
        startShare=start / 4,
        endShare=end / 4,
        modes=dice.choice([[], [], ["truck"], ["car", "bike"]]),
        hours=dice.choice([None, None, None, *HOURS]),
        validFrom=dice.choice([None, None, None, since]),
        validTo=dice.choice([None, None, None, until]),
    )


def holds(record, road, tow, share, mode, moment):
    return (
        record["segmentId"] == on(road)["segmentId"]
        and record["directionTow"] in (None, tow)
        and record["startShare"] < share < record["endShare"]
        and mode in (record["modes"] or Mode)
        and (record["validFrom"] or 0) <= moment < (record["validTo"] or np.inf)
        and HOURS[record["hours"]](datetime.fromtimestamp(moment / 1000, ZONE))
    )


def seconds_at(seconds, state, moment):
    own = seconds.states.repeat(np.diff(seconds.offsets)) == state
    return float([seconds.first[state], *seconds.values[own & (seconds.begins <= moment)]][-1])


def is_closed(closures, arc, share, moment):
    lows, highs = closures.shares.T
    here = (closures.arcs == arc) & (lows < share) & (share < highs)
    return (here & (closures.begins <= moment) & (moment < closures.ends)).any()


def histories(roads, layer, dice, make):
    """Write and remove records. Yield those that remain, and windows with some of their moments."""
    written = []
    for _ in range(15):
        if written and dice.random() < 0.3:
            roads.apply(layer, removals(written.pop(dice.randrange(len(written)))[1]))
        else:
            record = make()
            written.append((record, roads.write(layer, record)))
        for _ in range(dice.randrange(3)):
            since = START + dice.choice([-1, 0, 0, 5, 27]) * HOUR // 2
            moments = [since + HOUR * each // 2 - dice.randrange(2) for each in range(1, 9)]
            yield [record for record, _ in written], (since, since + 4 * HOUR), [since, *moments]


@pytest.mark.parametrize("seed", range(4))
def test_random_speeds_while_they_are_written(roads, seed):
    dice, mode = random.Random(seed), [Mode.CAR, Mode.TRUCK][seed % 2]
    network = roads.router.network(mode)
    current = LiveTravelTimes(roads.router.graph, network, mode)

    def make():
        return random_record(dice) | {"speed": dice.randint(5, 80)}

    for records, window, moments in histories(roads, "speeds", dice, make):
        seconds = current.during(*window, roads.layer_store)
        for road, tow, moment in ((r, t, m) for r in ROADS for t in (0, 1) for m in moments):
            [state] = network.turns.states(roads.arc(road, tow))
            usual, expected = network.seconds[state], 0
            for share in np.arange(1, 8, 2) / 8:
                speeds = [r["speed"] for r in records if holds(r, road, tow, share, mode, moment)]
                expected += network.centimetres[state] * 0.036 / speeds[-1] if speeds else usual
            assert seconds_at(seconds, state, moment) == pytest.approx(expected / 4, 1e-5)
            assert seconds_at(seconds, state, moment) >= usual * seconds.least_ratio * 0.99999


@pytest.mark.parametrize("seed", range(3))
def test_random_closures_while_they_are_written(roads, seed):
    dice, current = random.Random(seed), CurrentClosures(roads.router.graph)
    for records, window, moments in histories(roads, "closures", dice, lambda: random_record(dice)):
        for mode in Mode.TRUCK, Mode.BIKE:
            closures = current.during(*window, mode, roads.layer_store)
            for road, tow, moment in ((r, t, m) for r in ROADS for t in (0, 1) for m in moments):
                share = dice.choice([1, 3, 5, 7]) / 8
                expected = any(holds(each, road, tow, share, mode, moment) for each in records)
                ahead = share if tow else 1 - share
                assert is_closed(closures, roads.arc(road, tow), ahead, moment) == expected


def test_later_requests_get_the_same_arrays(roads):
    graph, network = roads.router.graph, roads.router.network(Mode.CAR)
    roads.write("speeds", on("BC", speed=9, hours="Fr 09:00-10:00"))
    speeds, store = LiveTravelTimes(graph, network, Mode.CAR), roads.layer_store
    first = speeds.during(START, START + HOUR, store)
    assert speeds.during(START + 99 * HOUR, START + 100 * HOUR, store) is not first
    assert speeds.during(START + HOUR, START + 2 * HOUR, store) is first
    roads.write("speeds", on("AB", speed=9))
    newer = speeds.during(START, START + HOUR, roads.layer_store)
    assert newer is not first
    assert speeds.during(START, START + HOUR, store) is newer  # a request that the write overtook
    walking = roads.router.network(Mode.PEDESTRIAN)
    unchanged = LiveTravelTimes(graph, walking, Mode.PEDESTRIAN).during(START, START + HOUR, store)
    assert unchanged.first is walking.seconds

    roads.write("closures", on("BC", validTo=START + HOUR))
    closures, store = CurrentClosures(graph), roads.layer_store
    first = closures.during(START, START + HOUR, Mode.CAR, store)
    assert closures.during(START + 99 * HOUR, START + 100 * HOUR, Mode.BIKE, store) is first


@pytest.mark.parametrize(
    ("modes", "expected"),
    [
        ("", {"car": 90, "truck": 80, "bus": 90}),
        ("truck", {"truck": 90}),
        ("bike", {"bike": 90}),
        ("car, bike", {"car": 90, "bike": PROFILES[Mode.BIKE].top_speed}),
    ],
)
def test_a_mode_keeps_to_its_top_speed_unless_the_record_is_its_own(roads, modes, expected):
    roads.write("speeds", on("BC", speed=90, modes=modes))
    assert {mode: speed for mode in Mode if (speed := speed_of(roads, mode))} == expected


def test_of_one_write_the_narrower_speed_counts_and_of_two_the_newer(roads):
    narrow = on("BC", speed=20, hours="Fr 09:00-10:00"), on("BC", speed=30, modes="truck")
    roads.write("speeds", *narrow, on("BC", speed=40))
    found = [speed_of(roads, mode, at) for at in (START, START + HOUR) for mode in ("car", "truck")]
    assert found == [20, 20, 40, 30]
    roads.write("speeds", on("BC", speed=10))
    assert speed_of(roads, "truck") == 10


def speed_of(roads, mode, moment=START):
    """Return the km/h on BC, or None if the layer changes nothing there."""
    network = roads.router.network(mode := Mode(mode))
    current = LiveTravelTimes(roads.router.graph, network, mode)
    [state] = network.turns.states(roads.arc("BC", True))
    seconds = seconds_at(current.during(moment, moment + 1, roads.layer_store), state, moment)
    speed = round(float(network.centimetres[state]) * 0.036 / seconds)
    return None if seconds == network.seconds[state] else speed
