"""A map with all that only the columns `node_tags` and `turn_restrictions` can tell."""

from dataclasses import replace

from tests.support.maps import Map

SIGNED_TOWN = Map(
    """
    A-s-B-h-C-g-D---P
    |   |       |
    E-c-F-------G---H---I
    |           |
    J-----------K
    """,
    ways={
        "AsBhCgD": "highway=primary",
        "AE": "",
        "BF": "",
        "DG": "",
        "EcF": "",
        "FG": "",
        "EJKG": "hov=designated",
        "GH": "smoothness=impassable",
        "HI": "",
        "DP": "man_made=pier, highway=",
    },
    nodes={
        "s": "highway=traffic_signals, traffic_signals:direction=forward",
        "h": "maxheight=3",
        "g": "barrier=gate, access:conditional=no @ (22:00-06:00)",
        "c": 'highway=crossing, crossing=the "zebra"',
    },
    restrictions=[
        ("AsBhCgD", "B", "BF", "restriction:conditional=no_right_turn @ (Mo-Fr 07:00-09:00)"),
        ("AE", "E", "EcF", "restriction=only_left_turn"),
        ("BF", "FG", "DG", "restriction=no_u_turn, hour_on=7, hour_off=9"),
    ],
)


def with_nodes(town, **nodes):
    return replace(town, nodes=town.nodes | nodes)
