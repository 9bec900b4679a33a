"""A town with a way round, and a router for it with layers."""

from graphium.layers.anchoring import anchored
from graphium.layers.from_json import Record, draft_of_records
from graphium.layers.lsm import EMPTY, RowChange
from graphium.layers.placing import Placer, placed_change
from graphium.layers.records import PLACED
from graphium.models.layers import LogHead
from graphium.routing.options import RouteOptions
from graphium.routing.request import Criterion, Mode
from graphium.routing.router import Router
from tests.support.maps import Map

# x and y are places on BC. The way round by D and E is four steps longer.
TOWN = Map(
    """
    A-B-x---y-C-F
      |       |
      D-------E
    """,
    ways={"AB": "", "BC": "", "CF": "", "BDEC": ""},
)
STEP = 111.2
START = 1_800_000_000_000  # Friday, 15 January 2027, 09:00 in the town and 08:00 in UTC
HOUR = 3_600_000
DIRECT, AROUND = 12, 16


def on(road, **members):
    return {"segmentId": TOWN.segment(road)["id"]} | members


class Roads:
    """The town's router with a layer store, written as the central writes it."""

    def __init__(self, folder):
        self.folder, self.layer_store, self.graph = folder, EMPTY, TOWN.graph()
        self.router = Router.of(self.graph.to_batches())

    def write(self, layer, *records):
        draft = draft_of_records(map(Record.model_validate, records), layer)
        return self.apply(layer, anchored(draft, self.graph, "v1", 1, self.layer_store.head.seq))

    def apply(self, layer, rows):
        placer, head = Placer(1, self.graph, {1: None}), LogHead(seq=self.layer_store.head.seq + 1)
        change = placed_change(RowChange(rows), placer, self.graph, self.layer_store, layer)
        others = dict.fromkeys(self.layer_store.names, RowChange(PLACED.empty_table()))
        self.layer_store = self.layer_store.advanced(self.folder, head, others | {layer: change})
        return rows

    def arc(self, road, tow):
        return 2 * self.graph["id"].to_pylist().index(TOWN.segment(road)["id"]) + tow

    def route(self, names, criterion=Criterion.LENGTH, mode=Mode.CAR, moment=None):
        points = [TOWN.locations[name] for name in names]
        return self.router.route(
            points, RouteOptions(mode, criterion, departure=moment), self.layer_store
        )

    def steps(self, *arguments, **options):
        route = self.route(*arguments, **options)
        return route.geometry and round(route.length / STEP)
