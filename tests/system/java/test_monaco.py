"""Our Monaco against the original converter's. Every difference must be of a known kind.

A kind is granted only where the OSM file, read here by itself, shows its cause.
"""

import json
from collections import defaultdict

import osmium
import shapely

from graphium.osm.rules.highways import CLASSES
from tests.support.needs import real_data
from tests.system.java.converter import osm2graphium

MAIN = ["motorway", "trunk", "primary", "secondary", "tertiary"]
TYPES = [*MAIN, *(f"{each}_link" for each in MAIN)]
TYPES += ["unclassified", "residential", "living_street", "service"]
CAR_KEYS = ["motorcar", "motor_vehicle", "vehicle", "access"]
OUR_MEMBERS = {"length", "nodeIds"}

P_SHAPE = "fault: a way that runs into itself is not cut there"
ACCESS = "fault: access tags are not read"
ONE_WAY_LANES = "fault: a one-way road's lanes are halved"
LOST_BAN = "fault: a no_* restriction is lost when its to-way is cut"
CAR_ONLY = "fault: only cars have access"
NO_LIMIT = "rule: maxSpeed is 0 where no limit is tagged"
EXPECTED_SPEED = "rule: calcSpeed is the speed to expect, not the limit"
WALKING_BACK = "rule: others may go against a one-way road, so its speeds and lanes are not -1"
MINOR_CLASS = "rule: minor roads have an frc and a formOfWay of their own"
ROUND_AGAIN = "rule: a loop leads into itself"
U_TURN = "rule: a U-turn where a car has no other way on"

COUNTS = {
    (P_SHAPE, "segments"): 6,
    (P_SHAPE, "turns"): 14,
    (ACCESS, "segments"): 44,
    (ACCESS, "turns"): 137,
    (CAR_ONLY, "segments"): 1052,
    (ONE_WAY_LANES, "segments"): 263,
    (LOST_BAN, "turns"): 2,
    (NO_LIMIT, "segments"): 942,
    (EXPECTED_SPEED, "segments"): 1058,
    (WALKING_BACK, "segments"): 583,
    (MINOR_CLASS, "segments"): 556,
    (U_TURN, "turns"): 108,
    (ROUND_AGAIN, "turns"): 1,
}


class Monaco:
    def __init__(self, folder):
        source = real_data("graphium/monaco-latest.osm.pbf")
        flags = ["-o", folder, "-n", "monaco", "-v", "car", "--highwayTypes", ",".join(TYPES)]
        assert osm2graphium("-i", source, *flags).status == 0
        self.theirs, self.ours = (
            {each["id"]: each for each in json.loads(path.read_bytes())["waysegment"]}
            for path in (real_data("graphium/monaco-car.json"), folder / "monaco_car.json")
        )
        self.tags, self.nodes, self.bans = {}, {}, set()
        for each in osmium.FileProcessor(source, osmium.osm.WAY | osmium.osm.RELATION):
            if each.is_way():
                self.tags[each.id] = dict(each.tags)
                self.nodes[each.id] = [node.ref for node in each.nodes]
            elif each.tags.get("restriction", "").startswith("no_"):
                members = {member.role: member.ref for member in each.members}
                self.bans.add((members["from"], members["via"], members["to"]))

    def differences(self):
        """Yield the kind, or None, and the segment or turn."""
        for id in self.theirs.keys() ^ self.ours.keys():
            way = (self.theirs.get(id) or self.ours[id])["wayId"]
            yield P_SHAPE if self.runs_into_itself(way) else None, id
        for id in self.theirs.keys() & self.ours.keys():
            old, new = self.theirs[id], self.ours[id]
            lines = (shapely.from_wkt(each["geometry"]) for each in (old, new))
            assert shapely.equals_exact(*lines, tolerance=1e-12)
            for key in (old.keys() | new.keys()) - OUR_MEMBERS - {"geometry", "connection"}:
                if old.get(key) != new.get(key):
                    yield self.kind_of_field(key, old, new), id
        old, new = car_turns(self.theirs), car_turns(self.ours)
        for turn in old - new:
            yield self.kind_of_lost_turn(*turn), turn
        for turn in new - old:
            yield self.kind_of_new_turn(*turn, new), turn

    def runs_into_itself(self, way):
        first, *inner, last = self.nodes[way]
        return first in inner or last in inner

    def is_closed(self, way, along):
        ending = ":forward" if along else ":backward"
        said = (self.tags[way].get(key + end) for key in CAR_KEYS for end in (ending, ""))
        return next(filter(None, said), None) in ("no", "private", "delivery", "restricted")

    def kind_of_field(self, key, old, new):
        tags, field, side = self.tags[old["wayId"]], key[:-3], key[-3:]
        if key in ("frc", "formOfWay"):
            return MINOR_CLASS if tags["highway"] in TYPES[-4:] else None
        if side not in ("Tow", "Bkw"):
            return None
        was_open, modes = f"access{side}" in old, new.get(f"access{side}", [])
        if was_open != ("PRIVATE_CAR" in modes) and (field == "access" or not modes):
            return ACCESS if was_open and self.is_closed(old["wayId"], side == "Tow") else None
        if field == "access":
            return CAR_ONLY
        if not was_open:
            return WALKING_BACK if modes else None
        if field == "maxSpeed":
            return NO_LIMIT if new[key] == 0 and "maxspeed" not in tags else None
        if field == "calcSpeed":
            usual, limit = CLASSES[tags["highway"]].usual_speed, new[f"maxSpeed{side}"]
            most = round(min(0.9 * limit, 1.4 * usual)) if limit else usual
            is_right = new[key] == most or ("surface" in tags and 0 < new[key] < most)
            return EXPECTED_SPEED if is_right else None
        is_one_way = ("accessTow" in old) != ("accessBkw" in old)
        return ONE_WAY_LANES if is_one_way and str(new[key]) == tags.get("lanes") else None

    def kind_of_lost_turn(self, start, node, end):
        first, second = self.theirs[start], self.theirs[end]
        ways = first["wayId"], second["wayId"]
        if any(
            map(self.is_closed, ways, [node == first["endNodeId"], node == second["startNodeId"]])
        ):
            return ACCESS
        if (ways[0], node, ways[1]) in self.bans:
            return LOST_BAN if end != ways[1] else None
        return P_SHAPE if any(map(self.runs_into_itself, ways)) else None

    def kind_of_new_turn(self, start, node, end, turns):
        own = self.ours[start]
        if any(self.runs_into_itself(self.ours[id]["wayId"]) for id in (start, end)):
            return P_SHAPE
        if own["startNodeId"] == own["endNodeId"] and start == end:
            return ROUND_AGAIN
        is_only_turn = [turn for turn in turns if turn[:2] == (start, node)] == [(start, node, end)]
        return U_TURN if start == end and is_only_turn else None


def car_turns(segments):
    return {
        (id, each["nodeId"], each["toSegmentId"])
        for id, segment in segments.items()
        for each in segment["connection"]
        if "PRIVATE_CAR" in each["access"]
    }


def test_every_difference_is_the_originals_fault_or_our_rule(tmp_path):
    monaco, found = Monaco(tmp_path), defaultdict(set)
    assert (len(monaco.theirs), len(monaco.theirs.keys() & monaco.ours.keys())) == (1094, 1092)
    for kind, place in monaco.differences():
        found[kind, "turns" if isinstance(place, tuple) else "segments"].add(place)
    assert {kind: len(places) for kind, places in found.items()} == COUNTS
