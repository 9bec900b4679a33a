"""The graphs of a random map after a few public and private edits at a time."""

from tests.support.edited_maps import EditedMap
from tests.support.maps import read_graph


def edited_graphs(seed, folder, count=7):
    town = EditedMap(seed, size=40)
    for step in range(count):
        town.edit(1 + step % 3 * 2)
        town.edit(step % 3 == 0, private=True)
        files = town.write(folder / f"{step}.osm.pbf"), town.write_private(folder / f"{step}.osc")
        yield read_graph(*files, edits_count=1)[0]
