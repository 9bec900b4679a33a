"""Two small files with all that a Java Graphium's can hold."""

from tests.support.documents import CAR, segment

BIG = 9223210650993768785
CUT = {"pixelcut": [{"segmentId": BIG, "startCutRight": 0.25, "endCutLeft": 1.5}]}
LANE = {"default": [{"directionTow": True, "buslane": "tow"}]}
SHARE = {"turnprob": [{"probability": 0.75}]}
AREA = "POLYGON ((0 46, 0 48, 9.5 48.000000000000007, 0 46))"


def connection(node, to, **more):
    return {"nodeId": node, "toSegmentId": to, "access": CAR} | more


# 7 leads to BIG, and that to the loop 9: four connections, but six turns.
ROADS = [
    segment(7, 1, 2, [connection(2, BIG, xInfo=SHARE)], name="Straße", tags={"surface": "sett"}),
    segment(BIG, 2, 3, [(2, 7), (3, 9)], xInfo=CUT | LANE, streetType="primary"),
    segment(9, 3, 3, [(3, BIG)]),
]

LANES = [
    segment(
        id,
        start,
        start + 1,
        to,
        tags={"roadType": "road", "laneChange:left": "true"},
        leftBorderGeometry="LINESTRING (13.123456789 47.0, 13.2 47.1)",
        rightBorderGeometry="LINESTRING (13.123456798 47.0, 13.2 47.2)",
        leftBorderStartNodeId=BIG,
        leftBorderEndNodeId=BIG + 1,
        rightBorderStartNodeId=-5,
        rightBorderEndNodeId=-6,
    )
    for id, start, to in [
        (1, 0, [connection(1, 2, tags={"connectionType": "connects"})]),
        (2, 1, [connection(-1, 3, tags={"connectionType": "connects", "parallel": "left"})]),
        (3, 5, [connection(-1, 2, tags={"connectionType": "connects_forbidden"})]),
    ]
]
