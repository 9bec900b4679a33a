"""Reading a user's file as the central does, without a server."""

from functools import cache

from graphium.locating.options import LoadOptions
from graphium.locating.reading import locate_file
from graphium.locating.roads import RoadMap
from graphium.models.layers import WriteMode
from graphium.routing.router import Router
from tests.support.layered_town import TOWN


def road_map_of(town):
    return RoadMap(Router.of(town.graph().to_batches()).graph)


@cache
def _any_roads():
    return road_map_of(TOWN)


def draft_of_file(path, layer, erasing=False, **options):
    """Return the rows of a file whose records name their segments."""
    mode = WriteMode.ERASE if erasing else WriteMode.ADD
    return locate_file(path, LoadOptions(layer, mode, **options), _any_roads()).draft.rows
