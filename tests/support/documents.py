"""Small Graphium documents, written as the Java original would."""

import json

from graphium import conversion

CAR = ["PRIVATE_CAR"]


def segment(id, start, end, to=(), **members):
    """A two-way road between two nodes. `to` holds (node, segment) pairs or whole connections."""
    connections = [
        {"nodeId": each[0], "toSegmentId": each[1], "access": CAR} if type(each) is tuple else each
        for each in to
    ]
    return {
        "id": id,
        "connection": connections,
        "geometry": f"LINESTRING ({start}.5 47.0, 0.25 47.5, {end}.5 47.0)",
        "wayId": 7,
        "startNodeIndex": 0,
        "startNodeId": start,
        "endNodeIndex": 2,
        "endNodeId": end,
        **dict.fromkeys(["maxSpeedTow", "maxSpeedBkw", "calcSpeedTow", "calcSpeedBkw"], 50),
        **dict.fromkeys(["lanesTow", "lanesBkw", "frc"], 1),
        "formOfWay": "PART_OF_SINGLE_CARRIAGEWAY",
        **dict.fromkeys(["accessTow", "accessBkw"], CAR),
        **dict.fromkeys(["tunnel", "bridge", "urban"], False),
        **members,
    }


def text_of(*segments, key="waysegment", **metadata):
    return json.dumps({"graphVersionMetadata": metadata, key: segments}, ensure_ascii=False)


def saved(folder, content, name="in.json"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def exported(path, folder):
    """Return the document that a file becomes by way of GeoParquet."""
    conversion.convert([path], folder / "between.parquet")
    conversion.convert([folder / "between.parquet"], folder / "out.json")
    return json.loads((folder / "out.json").read_bytes())


def as_java_sees(segments):
    """Return segments by id, without our own members and with sets in a fixed order."""

    def without(members, *keys):
        return {key: value for key, value in members.items() if key not in keys}

    return {
        each["id"]: without(each, "length")
        | {
            "connection": sorted(
                (without(c, "fromTow", "toTow", "directions") for c in each["connection"]),
                key=lambda c: (c["nodeId"], c["toSegmentId"]),
            )
        }
        for each in segments
    }


def turns(table, row):
    return [(c["from_tow"], c["to_id"], c["to_tow"]) for c in table["connections"][row].as_py()]
