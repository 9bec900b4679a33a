"""Where do our routes differ most from Valhalla's and OSRM's? A tool for tuning the rules.

It takes only the extracts that are meant for calibration. It has no targets.
"""

from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from statistics import quantiles

from benchmarks.lorry_audit import breaches
from benchmarks.osm_roads import Roads
from benchmarks.route_engines import Answer, coordinates
from benchmarks.route_trips import CALIBRATION, LORRY, CarTrip, Extract
from graphium.routing.request import Mode

SHOWN_KEYS = ("highway", "route", "service", "access", "motor_vehicle", "maxspeed", "surface")


def metres_by_way(roads: Roads, route: Answer) -> Counter[int]:
    metres: Counter[int] = Counter()
    for passage, *_ in roads.follow(route.line):
        metres[passage.way] += round(passage.metres)
    return metres


def kinds_of_road(roads: Roads, metres: Counter[int]) -> str:
    """Sum up some ways by their tags, naming the longest way of each kind."""
    kinds: Counter[str] = Counter()
    examples: dict[str, int] = {}
    for way, length in metres.most_common():
        tags = roads.ways[way]
        kind = " ".join(f"{key}={tags[key]}" for key in SHOWN_KEYS if key in tags)
        kinds[kind] += length
        examples.setdefault(kind, way)
    return "; ".join(f"{m} m {kind} (w{examples[kind]})" for kind, m in kinds.most_common(4))


def show(extract: Extract, trip: CarTrip, ours: Answer | None) -> None:
    routes = {"ours": ours, "Valhalla": trip.valhalla, "OSRM": trip.osrm}
    figures = (f"{name} {r.metres:.0f} m {r.seconds:.0f} s" for name, r in routes.items() if r)
    print(f"  {coordinates(trip.points)}  {', '.join(figures)}")
    if ours:
        own, first, second = (metres_by_way(extract.roads, r) for r in routes.values() if r)
        print(f"    only ours:   {kinds_of_road(extract.roads, own - (first | second))}")
        print(f"    only theirs: {kinds_of_road(extract.roads, (first | second) - own)}")


def study_cars(extract: Extract, count: int) -> None:
    pairs = [(trip, extract.route(trip.points, Mode.CAR)) for trip in extract.trips[0]]
    for measure, holds in (("metres", CarTrip.has_length), ("seconds", CarTrip.has_time)):
        misses = [pair for pair in pairs if not holds(*pair)]
        print(f"{extract.name}, {measure}: {100 - 100 * len(misses) / len(pairs):.1f}% agree")
        for engine in ("valhalla", "osrm"):
            ratios = [_ratio(ours, getattr(trip, engine), measure) for trip, ours in pairs if ours]
            low, *_, middle = (tenths := quantiles(ratios, n=10))[:5]
            print(f"  over {engine}'s: median {middle:.2f}, 80% in {low:.2f} to {tenths[-1]:.2f}")
        for trip, ours in sorted(misses, key=lambda pair: -_gap(*pair, measure))[:count]:
            show(extract, trip, ours)


def study_lorries(extract: Extract) -> None:
    for points, theirs in extract.trips[1]:
        ours = extract.route(points, Mode.TRUCK)
        if route := ours or theirs:
            found = sorted(breaches(extract.roads, route.line, LORRY))
            broken = [f"{place} {tag}" for place, tag, spared in found if not spared]
            if broken or not ours:
                what = "ours breaks" if ours else "only Valhalla routes it, and breaks"
                print(f"{extract.name} {coordinates(points)}: {what} {broken or 'nothing'}")


def _ratio(ours: Answer, theirs: Answer, measure: str) -> float:
    return float(getattr(ours, measure) / max(getattr(theirs, measure), 1))


def _gap(trip: CarTrip, ours: Answer | None, measure: str) -> float:
    if ours is None:
        return float("inf")
    return min(abs(_ratio(ours, theirs, measure) - 1) for theirs in (trip.valhalla, trip.osrm))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="the folder that keeps the engines' answers")
    parser.add_argument("--extracts", nargs="+", choices=CALIBRATION, default=list(CALIBRATION))
    parser.add_argument("--list", type=int, default=0, help="how many of the worst trips to show")
    parser.add_argument("--lorries", action="store_true", help="list lorry trips instead")
    arguments = parser.parse_args()
    for name in arguments.extracts:
        if arguments.lorries:
            study_lorries(Extract(name, arguments.work))
        else:
            study_cars(Extract(name, arguments.work), arguments.list)
