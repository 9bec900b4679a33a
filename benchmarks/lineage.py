"""Do records stay on their roads from version to version, and what does that cost?"""

import random
import sys
from collections import Counter
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import osmium
import pyarrow as pa
from osmium.osm.mutable import Node, Way

from benchmarks.deltas import MONTHS
from benchmarks.measures import at_most, cpu_times
from graphium.conversion import convert, read
from graphium.graph.diff import compare
from graphium.graph.lineage import PLACES, carry, trace
from tests.support.needs import DATA
from tests.support.true_lineage import judge, renumber

EDITED_SHARE = 0.02
EDITS = ("retag", "move", "insert", "split", "reverse", "delete", "redraw")


def cpu_seconds(work: Callable[[], object]) -> float:
    return min(cpu_times(work, 3))


def percentages(title: str, metres: Counter[str]) -> dict[str, float]:
    shares = {verdict: 100 * length / metres.total() for verdict, length in metres.items()}
    listed = ", ".join(f"{shares[each]:.3f}% {each} ({metres[each]:,.0f} m)" for each in shares)
    print(f"{title}: {listed}")
    return shares


def accuracy(folder: Path) -> bool:
    months = sorted((DATA / "osm/series").glob("andorra-*.osm.pbf"))[: MONTHS + 1]
    versions = [read(month) for month in months]
    shares = percentages("Through 12 updates", judge(versions))
    verdicts = [at_most("  Percent not right", 100 - shares["right"], 0.1)]

    for number, month in enumerate(months[1:], 1):
        names = renumber(month, folder / "renumbered.osm.pbf", seed=number)
        versions[number] = read(folder / "renumbered.osm.pbf")
    for title, chain in (("12 updates", versions), ("one leap", [versions[0], versions[-1]])):
        shares = percentages(f"Renumbered, in {title}", judge(chain, names))
        verdicts.append(at_most("  Percent not carried rightly", 100 - shares["right"], 3))
        verdicts.append(at_most("  Percent carried wrongly", shares["wrong"], 0.2))
    return all(verdicts)


def write_edits(source: Path, target: Path) -> None:
    """Write a file that, read after the source, edits some of its roads in each of several ways."""
    chance, fresh = random.Random(0), count(20_000_000_000)
    nodes: list[Node] = []
    ways: list[Way] = []

    def near(place: tuple[float, float], node_id: int) -> int:
        lon, lat = (degrees + chance.uniform(-2e-5, 2e-5) for degrees in place)
        nodes.append(Node(id=node_id, version=9999, location=(max(min(lon, 180), -180), lat)))
        return node_id

    roads = osmium.FileProcessor(source).with_locations()
    roads.with_filter(osmium.filter.EntityFilter(osmium.osm.WAY))
    for way in roads.with_filter(osmium.filter.KeyFilter("highway")):
        if chance.random() >= EDITED_SHARE:
            continue
        refs, tags = [node.ref for node in way.nodes], dict(way.tags)
        places = [(node.lon, node.lat) for node in way.nodes]
        edit, middle = chance.choice(EDITS), len(refs) // 2
        if edit == "move":
            near(places[middle], refs[middle])
        elif edit == "insert":
            refs.insert(middle, near(places[middle], next(fresh)))
        elif edit == "split" and len(refs) > 2:
            ways.append(Way(id=next(fresh), nodes=refs[middle:], tags=tags))
            refs = refs[: middle + 1]
        elif edit == "reverse":
            refs.reverse()
        elif edit in ("delete", "redraw"):
            if edit == "redraw":
                redrawn = [near(place, next(fresh)) for place in places]
                ways.append(Way(id=next(fresh), nodes=redrawn, tags=tags))
            tags = {}
        else:
            tags["maxspeed"] = "35"
        ways.append(Way(id=way.id, version=9999, nodes=refs, tags=tags))
    with osmium.SimpleWriter(target) as writer:
        for each in (*{node.id: node for node in nodes}.values(), *ways):
            writer.add(each)


def speed(folder: Path) -> bool:
    source, edits = DATA / "osm/world-mix.osm.pbf", folder / "edits.osm.pbf"
    write_edits(source, edits)
    old, new = read(source), read(source, edits)
    lineage, whole = trace(old, new), np.ones(len(old))
    diff = compare(old, new, lineage)
    layer = pa.table([old["id"], whole > 0, whole * 0, whole], PLACES)
    seconds = {
        "lineage": cpu_seconds(lambda: trace(old, new)),
        "diff": cpu_seconds(lambda: compare(old, new, lineage).summary),
        "its JSON": cpu_seconds(lambda: sum(map(len, diff.json()))),
        "carrying": cpu_seconds(lambda: carry(layer, lineage)),
    }
    converting = cpu_seconds(lambda: convert([source], folder / "converted.parquet"))
    print(diff.summary.replace(classes=[]))
    print(", ".join(f"{name} {each:.2f} s" for name, each in seconds.items()))
    print(f"Converting takes {converting:.2f} s")
    print(
        f"Carrying 10 records takes {cpu_seconds(lambda: carry(layer[:10], lineage)) * 1e3:.1f} ms"
    )
    return at_most(
        "Lineage, diff and carrying over converting", sum(seconds.values()) / converting, 1
    )


def main() -> int:
    with TemporaryDirectory() as folder:
        verdicts = [accuracy(Path(folder)), speed(Path(folder))]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
