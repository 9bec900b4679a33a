"""Are our routes like Valhalla's and OSRM's, and do our lorries keep to the tagged limits?

The targets are judged on the trips of all chosen extracts together. As in both engines, and in our
OSRM API, a point on a cut-off street moves to a connected one. The last summary shows what our own
endpoint gives, where such a point stays and has no route.
"""

import sys
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.lorry_audit import breaches
from benchmarks.measures import at_least, at_most
from benchmarks.osm_roads import metres_between
from benchmarks.route_engines import Answer, Trip
from benchmarks.route_trips import CALIBRATION, LORRY, REPORTING, Extract
from graphium.routing.request import Mode

LEAST_PERCENT_LENGTH, LEAST_PERCENT_TIME, LEAST_PERCENT_LORRIES = 93, 85, 98
SHORT_METRES = 50


def stops_short(route: Answer | None, trip: Trip) -> bool:
    ends = zip(trip, (route.line[0], route.line[-1]), strict=True) if route else ()
    return any(metres_between(*pair) > SHORT_METRES for pair in ends)


def tally(extract: Extract, as_osrm: bool) -> Counter[str]:
    def breaks(route: Answer | None, spared: bool = False) -> bool:
        found = breaches(extract.roads, route.line, LORRY) if route else ()
        return any(each.spares_local_traffic == spared for each in found)

    counts: Counter[str] = Counter()
    for car_trip, lorry_trip in zip(*extract.trips, strict=True):
        trip = car_trip.points
        car, lorry = (extract.route(trip, mode, as_osrm) for mode in (Mode.CAR, Mode.TRUCK))
        counts.update(
            trips=1,
            length=car_trip.has_length(car),
            time=car_trip.has_time(car),
            no_car=not car,
            ours_short=stops_short(lorry, trip),
            theirs_short=stops_short(lorry_trip.valhalla, trip),
            our_lorries=bool(lorry),
            their_lorries=bool(lorry_trip.valhalla),
            both_lorries=bool(lorry and lorry_trip.valhalla),
            ours_break=breaks(lorry),
            ours_spared=breaks(lorry, spared=True),
            theirs_break=breaks(lorry_trip.valhalla),
            cars_break=breaks(car),
        )
    return counts


def percent(counts: Counter[str], part: str, whole: str = "trips") -> float:
    return 100 * counts[part] / counts[whole]


def describe(name: str, counts: Counter[str]) -> None:
    print(
        f"{name}, {counts['trips']} trips: length {percent(counts, 'length'):.1f}%, "
        f"time {percent(counts, 'time'):.1f}%, {counts['no_car']} without a route\n"
        f"  lorries: we route {counts['both_lorries']} of Valhalla's {counts['their_lorries']}; "
        f"{counts['ours_short']} of our routes and {counts['theirs_short']} of Valhalla's "
        f"end over {SHORT_METRES} m from a point\n"
        f"  over a limit: {counts['ours_break']} of our {counts['our_lorries']} lorry routes "
        f"({counts['ours_spared']} use an exception for local traffic), "
        f"{counts['theirs_break']} of Valhalla's, and {counts['cars_break']} if a lorry followed "
        "our car's route"
    )


def main(names: list[str], work: Path) -> bool:
    total: Counter[str] = Counter()
    staying: Counter[str] = Counter()
    for name in names:
        extract = Extract(name, work)
        describe(name, counts := tally(extract, as_osrm=True))
        total += counts
        staying += tally(extract, as_osrm=False)
    describe("Together", total)
    describe("With points that stay on cut-off streets", staying)
    routed = percent(total, "both_lorries", "their_lorries")
    length, time = percent(total, "length"), percent(total, "time")
    return all(
        [
            at_least(
                "Car trips within 5% of an engine's length", length, LEAST_PERCENT_LENGTH, "%"
            ),
            at_least("Within 10% of the range of their times", time, LEAST_PERCENT_TIME, "%"),
            at_most("Lorry routes that break a tagged limit", total["ours_break"], 0),
            at_least("Valhalla's lorry trips that we route", routed, LEAST_PERCENT_LORRIES, "%"),
        ]
    )


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    known = [*CALIBRATION, *REPORTING]
    parser.add_argument("--extracts", nargs="+", choices=known, default=list(REPORTING))
    parser.add_argument("--work", type=Path, help="keep the engines' answers in this folder")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        sys.exit(not main(arguments.extracts, arguments.work or Path(scratch)))
