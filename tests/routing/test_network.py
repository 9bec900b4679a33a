"""The turns and uses of a network, on maps that are drawn here."""

import random
from datetime import UTC, datetime
from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from graphium.graph.schema import SCHEMA, Access
from graphium.routing.building import areas
from graphium.routing.building.builder import build_network
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Mode
from graphium.routing.rules.kinds import Use
from graphium.routing.topology.turns import build_turns
from graphium.routing.vehicles import Vehicle
from tests.support.maps import Map
from tests.support.random_graphs import tangled_graph

CLOSED, PRIVATE, LOCAL, THROUGH = Use
RUSH, NIGHT = (int(datetime(2027, 1, 4, hour, tzinfo=UTC).timestamp() * 1000) for hour in (8, 23))
IN_THE_RUSH = "(Mo-Fr 06:00-11:00)"

STREETS = """
    A---B---C---D
        |   |
        E---F
        |
        G
"""


def streets(ways=None, **more):
    names = ["AB", "BC", "CD", "BE", "CF", "EF", "EG"]
    return Map(STREETS, dict.fromkeys(names, "") | (ways or {}), **more)


class Walks:
    """Follows the nodes of a map through its network."""

    def __init__(self, town, mode=Mode.CAR, released=False):
        table = town.graph().select(SCHEMA.names) if released else town.graph()
        self.network, self.mode = build_network(table, mode), mode
        self.arcs = {}
        for row, nodes in enumerate(table["node_ids"].to_pylist()):
            name = "".join(map(chr, nodes))
            self.arcs |= {name[::-1]: 2 * row, name: 2 * row + 1}

    def steps(self, nodes):
        """Return the states and links of a walk, or None if it does not exist."""
        turns, states, links = self.network.turns, [], []
        while len(nodes) > 1:
            name = next(name for name in self.arcs if nodes.startswith(name))
            nodes, own = nodes[len(name) - 1 :], turns.states(self.arcs[name])
            if states:
                first = turns.onward.offsets[states[-1]]
                heads = dict(enumerate(turns.onward.of(states[-1]), first))
                links += [link for link, head in heads.items() if head in own]
                own = [head for head in heads.values() if head in own]
            if not own:
                return None
            states.append(own[0])
        return states, links

    def use(self, nodes, at=NIGHT):
        """Return the lowest use on a walk, at a time."""
        if (steps := self.steps(nodes)) is None:
            return CLOSED
        (states, links), network, vehicle = steps, self.network, Vehicle().for_mode(self.mode)
        rules = [*network.rule[states], *network.turn_rule[links]]
        timed = [network.rules.during(rule, vehicle, at, at + 1)[0][1] for rule in rules]
        return Use(min(*network.use[states], *network.turn_use[links], *timed))

    def turn_seconds(self, nodes):
        return self.network.turn_seconds[self.steps(nodes)[1]].sum()


either_import = pytest.mark.parametrize("released", [False, True], ids=["new", "released"])


@either_import
@pytest.mark.parametrize(
    ("tags", "mode", "use"),
    [
        ("access=private", Mode.CAR, PRIVATE),
        ("access=private", Mode.PEDESTRIAN, PRIVATE),
        ("hgv=delivery", Mode.TRUCK, LOCAL),
        ("hgv=delivery", Mode.CAR, THROUGH),
        ("access=no", Mode.CAR, CLOSED),
    ],
)
def test_roads_that_the_columns_close_get_their_turns(tags, mode, use, released):
    walks = Walks(streets({"EG": tags}), mode, released)
    assert [walks.use(nodes) for nodes in ("BEG", "GEF", "FEGEB")] == [use] * 3
    assert walks.use("BEF") == THROUGH


def test_a_road_that_is_open_at_times_gets_its_turns():
    walks = Walks(streets({"BE": f"oneway=yes, oneway:conditional=no @ {IN_THE_RUSH}"}))
    assert (walks.use("GEBA", RUSH), walks.use("GEBA", NIGHT)) == (THROUGH, CLOSED)


@pytest.mark.parametrize(
    ("tags", "by_day", "by_night"),
    [
        ("barrier=gate, access=private", PRIVATE, PRIVATE),
        (f"barrier=gate, access=no, access:conditional=yes @ {IN_THE_RUSH}", THROUGH, CLOSED),
        (f"barrier=gate, access:conditional=no @ {IN_THE_RUSH}", CLOSED, THROUGH),
        ("barrier=bollard", CLOSED, CLOSED),
    ],
)
def test_passing_a_barrier(tags, by_day, by_night):
    walks = Walks(streets(nodes={"F": tags}))
    assert (walks.use("CFE", RUSH), walks.use("EFC", NIGHT)) == (by_day, by_night)
    assert walks.use("CFC", RUSH) > PRIVATE
    assert walks.use("CFC", NIGHT) > PRIVATE


@pytest.mark.parametrize("sign", ["no_right_turn", "only_straight_on"])
def test_a_ban_holds_for_a_turn_onto_a_private_road(sign):
    to = "BE" if sign == "no_right_turn" else "BC"
    ban = ("AB", "B", to, f"restriction={sign}")
    walks = Walks(streets({"BE": "access=private"}, restrictions=[ban]))
    assert (walks.use("ABE"), walks.use("CBE")) == (CLOSED, PRIVATE)


@either_import
def test_bans_and_barriers_hold_for_a_lorry_that_may_only_deliver(released):
    ways = {"BE": "hgv=delivery", "CF": "hgv=delivery"}
    bans = [("AB", "B", "BE", "restriction=no_right_turn")]
    bans.append(("EG", "BE", "BC", "restriction=no_right_turn"))
    town = streets(ways, restrictions=bans, nodes={"F": "barrier=bollard"})
    walks = Walks(town, Mode.TRUCK, released)
    assert [walks.use(nodes) for nodes in ("ABE", "GEBC", "CFE")] == [CLOSED] * 3
    assert [walks.use(nodes) for nodes in ("CBE", "FEBC", "GEBA")] == [LOCAL] * 3


@either_import
def test_a_side_road_is_no_way_round_a_bollard(released):
    town = streets({"EG": "access=delivery"}, nodes={"E": "barrier=bollard"})
    walks = Walks(town, released=released)
    assert walks.use("BEF") == CLOSED
    assert walks.use("BEGEF") <= PRIVATE


@pytest.mark.parametrize(("via", "to", "walk"), [("B", "BE", "ABE"), ("BC", "CF", "ABCF")])
@pytest.mark.parametrize(
    ("tags", "uses"),
    [
        (f"restriction:conditional=no_right_turn @ {IN_THE_RUSH}", (CLOSED, THROUGH)),
        (
            f"restriction=no_right_turn, restriction:conditional=none @ {IN_THE_RUSH}",
            (THROUGH, CLOSED),
        ),
    ],
)
def test_a_ban_with_hours(via, to, walk, tags, uses):
    walks = Walks(streets(restrictions=[("AB", via, to, tags)]))
    assert (walks.use(walk, RUSH), walks.use(walk, NIGHT)) == uses
    for other in ("ABCD", "EBCF", "CBE", walk[::-1]):
        assert (walks.use(other, RUSH), walks.use(other, NIGHT)) == (THROUGH, THROUGH)


ROADS = ["", "", "", "access=private", "access=delivery", "access=no", "oneway=yes"]
NODES = ["barrier=bollard", "barrier=gate, access=private", "barrier=gate, access=destination"]
NODES += ["maxheight=3", "amenity=parking_entrance, access=private", "", "", "", ""]


@pytest.mark.parametrize("seed", range(20))
def test_a_turn_exists_unless_a_road_node_or_sign_forbids_it(seed):
    chance = random.Random(seed)
    ways = {name: chance.choice(ROADS) for name in streets().ways}
    nodes = {name: chance.choice(NODES) for name in "BCEF"}
    legs = {name: name for name in ways} | {name[::-1]: name for name in ways}
    turns = [one + other[1] for one, other in permutations(legs, 2) if one[1] == other[0]]
    turns = [turn for turn in turns if turn[0] != turn[2]]
    banned = chance.sample(turns, 6)
    bans = [(legs[t[:2]], t[1], legs[t[1:]], "restriction=no_straight_on") for t in banned]
    town = streets(ways, nodes=nodes, restrictions=bans)
    new, released = Walks(town), Walks(town, released=True)

    def is_open(leg):
        return ways[legs[leg]] != "access=no" and (leg in ways or ways[legs[leg]] != "oneway=yes")

    for turn in turns:
        passes = turn not in banned and nodes[turn[1]] != "barrier=bollard"
        is_legal = passes and is_open(turn[:2]) and is_open(turn[1:])
        assert (new.use(turn) != CLOSED) == is_legal, turn
        if not any("access" in ways[legs[leg]] for leg in (turn[:2], turn[1:])):
            assert (released.use(turn) != CLOSED) == town.allows(turn, Access.PRIVATE_CAR), turn


def test_a_plain_ban_outlasts_one_that_is_lifted():
    lifted = f"restriction=no_right_turn, restriction:conditional=none @ {IN_THE_RUSH}"
    bans = [("AB", "B", "BE", tags) for tags in (lifted, "restriction=no_right_turn")]
    assert Walks(streets(restrictions=bans)).use("ABE", RUSH) == CLOSED


@pytest.mark.parametrize(
    ("ways", "nodes", "use"),
    [
        ({}, {}, CLOSED),
        ({}, {"F": "highway=turning_circle"}, THROUGH),
        ({"EF": "access=private"}, {}, THROUGH),
        ({"EF": "motor_vehicle=destination"}, {}, THROUGH),
        ({"EF": "highway=track"}, {}, THROUGH),
        ({"EF": "maxheight=3"}, {}, LOCAL),
        ({"EF": f"access:conditional=no @ {IN_THE_RUSH}"}, {}, LOCAL),
        ({"EF": "access=destination", "CF": "access=destination"}, {}, CLOSED),
    ],
)
def test_where_one_may_turn_round(ways, nodes, use):
    assert Walks(streets(ways, nodes=nodes)).use("CFC") == use


def test_turning_round_takes_longer_where_the_road_goes_on():
    walks = Walks(streets({"EF": "access=destination"}))
    assert walks.turn_seconds("CFC") > walks.turn_seconds("CDC") > walks.turn_seconds("BCD")


@pytest.mark.parametrize("tags", ["access=destination", "access=private"])
def test_a_sign_forbids_turning_round_before_a_restricted_road(tags):
    town = streets({"EF": tags}, restrictions=[("CF", "F", "CF", "restriction=no_u_turn")])
    assert Walks(town).use("CFC") == CLOSED


def test_a_driveway_is_no_place_to_turn_round_even_as_a_last_resort():
    driveway = "highway=service, service=driveway"
    walks = Walks(streets({"EG": driveway, "CF": "access=destination", "EF": driveway}))
    assert (walks.use("BEGEB"), walks.use("CFC")) == (PRIVATE, LOCAL)


@pytest.mark.parametrize(("origin", "dearer"), [((13, 48), "CBE"), ((-1, 52), "ABE")])
def test_turning_across_the_oncoming_traffic_takes_longer(origin, dearer):
    walks = Walks(streets(origin=origin))
    assert max(["ABC", "ABE", "CBE"], key=walks.turn_seconds) == dearer
    assert min(["ABC", "ABE", "CBE"], key=walks.turn_seconds) == "ABC"


ESTATE = """
    A-------B-------C
            |
            D
            |
          E-F-G
"""


def estate(ways=None, **more):
    return Map(
        ESTATE, dict.fromkeys(["AB", "BC", "BD", "DF", "EF", "FG"], "") | (ways or {}), **more
    )


@pytest.mark.parametrize(
    ("town", "inside"),
    [
        (estate(), THROUGH),
        (estate({"BD": "access=private"}), PRIVATE),
        (estate({"BD": "access=destination"}), LOCAL),
        (estate(nodes={"D": "barrier=gate, access=private"}), PRIVATE),
        (estate({"BD": "access=private", "EF": "access=destination"}), PRIVATE),
        (estate({"BD": "access=no"}), THROUGH),
        (estate({"BD": "highway=track", "FG": "highway=secondary"}), THROUGH),
    ],
)
def test_an_area_takes_the_use_of_its_way_in(town, inside):
    walks = Walks(town)
    assert [walks.use(nodes) for nodes in ("EF", "FE", "FG", "DF")] == [inside] * 4
    assert walks.use("ABCBA") == THROUGH


def test_an_area_takes_the_best_of_its_ways_in():
    assert Walks(estate({"BD": "access=private", "CG": "access=destination"})).use("EF") == LOCAL


@pytest.mark.parametrize(
    ("size", "entry", "use"),
    [
        ("MAIN_STATES", "destination", THROUGH),
        ("MAIN_STATES", "private", PRIVATE),
        ("ESTATE_STATES", "private", THROUGH),
    ],
)
def test_a_large_area_keeps_its_use_unless_it_is_an_estate(monkeypatch, size, entry, use):
    monkeypatch.setattr(areas, size, 6)
    assert Walks(estate({"BD": f"access={entry}"})).use("EFG") == use


@pytest.mark.parametrize(("kind", "use"), [("primary", THROUGH), ("service", PRIVATE)])
def test_a_private_way_out_counts_only_for_a_minor_road(kind, use):
    ways = {"BD": f"highway={kind}, oneway=yes", "DC": "access=private"}
    assert Walks(Map(ESTATE, {"AB": "", "BC": "", **ways})).use("BD") == use


def test_nodes_that_lie_apart_are_no_junction_whatever_their_ids():
    table = streets({"EG": "access=private"}).graph()
    zeros = [[0] * len(nodes) for nodes in table["node_ids"].to_pylist()]
    nameless = table.set_column(2, "node_ids", pa.array(zeros, table["node_ids"].type))
    named, unnamed = (build_network(each, Mode.CAR).turns.onward for each in (table, nameless))
    assert named.heads.tolist() == unnamed.heads.tolist()


@pytest.mark.parametrize(("seed", "mode"), list(enumerate([Mode.CAR, Mode.TRUCK, Mode.BIKE] * 2)))
def test_a_graph_from_elsewhere_has_just_the_turns_of_its_columns(seed, mode):
    table = tangled_graph(120, seed)
    network, listed = build_network(table, mode), build_turns(table, PROFILES[mode])

    def pairs(turns):
        return {*zip(turns.arcs[turns.onward.tails()], turns.arcs[turns.onward.heads], strict=True)}

    assert pairs(network.turns) == pairs(listed)
    assert network.turns.arcs.tolist() == listed.arcs.tolist()


@pytest.mark.parametrize("seed", range(10))
def test_a_network_knows_its_weak_components(seed):
    chance = np.random.default_rng(seed)
    tags = ["", "", "oneway=yes", "oneway=-1", "access=private", "highway=track", "access=no"]
    network = Walks(streets({name: str(chance.choice(tags)) for name in streets().ways})).network
    offsets, heads = network.turns.onward
    matrix = csr_array((np.ones(len(heads)), heads, offsets), (len(offsets) - 1,) * 2)
    count, labels = connected_components(matrix, connection="weak")
    assert len({*zip(labels, network.component, strict=True)}) == len({*network.component}) == count
