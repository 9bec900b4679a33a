"""How many bytes does a satellite download for a monthly update of Andorra?"""

import sys
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measures import at_most
from graphium.conversion import open_graph
from graphium.models.versions import Part
from graphium.store.delta import apply_delta, write_delta
from graphium.store.parts import write_part
from graphium.store.unpacked import copy_writer
from tests.support.needs import DATA

MONTHS = 12


def store(source: Path, copy: Path) -> Part:
    with open_graph([source]) as graph, copy_writer(copy) as add:
        return write_part(graph.batches, copy.with_suffix(".parquet"), also=add)


def main(folder: Path) -> bool:
    months = sorted((DATA / "osm/series").glob("andorra-*.osm.pbf"))[: MONTHS + 1]
    parts = {month.name: store(month, folder / month.name) for month in months}
    shares, delta = [], folder / "delta"
    for old, new in pairwise(parts):
        write_delta(folder / old, folder / new, delta)
        apply_delta(folder / old, delta, parts[new].digest, folder / "part", folder / "copy")
        shares.append(100 * delta.stat().st_size / parts[new].size)
        print(f"{new}: {delta.stat().st_size:,} of {parts[new].size:,} bytes, {shares[-1]:.1f}%")
    return at_most("Median delta over the full part", median(shares), 5, "%")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch)))
