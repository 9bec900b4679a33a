"""OSM files that tests of several folders use."""

from graphium.osm.input import pbf
from tests.support.maps import save_opl


def long_street(path, ways=12_000):
    """Its ways fill more than one block, and it has no relation."""
    nodes = [f"n{n} v1 x{9 + n / 10_000:.4f} y47" for n in range(1, ways + 2)]
    roads = [f"w{w} v1 Thighway=primary Nn{w},n{w + 1}" for w in range(1, ways + 1)]
    save_opl(path, "\n".join([*nodes, *roads, ""]))
    return path


def first_blocks(path, end):
    return b"".join(b"".join(block) for block in list(pbf.blocks(path))[:end])


LAST_YEAR = """
    n1 v1 x9.001 y47
    n2 v1 x9.002 y47
    n3 v1 x9.003 y47
    n4 v1 x9.004 y47
    n5 v1 x9.005 y47
    w10 v1 Thighway=residential Nn1,n2,n3
    w11 v1 Thighway=residential Nn3,n4
    w12 v1 Thighway=residential Nn4,n5
    w13 v1 Tbuilding=yes Nn1,n5
"""
ROAD = "<tag k='highway' v='residential'/>"
DEPOT = f"""<osm version='0.6' generator='JOSM'>
    <node id='-1' lat='47.001' lon='9.002'/>
    {"".join(f"<node id='{n}' version='1' lat='47' lon='9.00{n}'/>" for n in range(1, 5))}
    <node id='5' action='delete' version='1' lat='47' lon='9.005'/>
    <way id='-1' action='modify'><nd ref='2'/><nd ref='-1'/>{ROAD}</way>
    <way id='10' version='1'><nd ref='1'/><nd ref='2'/><nd ref='3'/>{ROAD}</way>
    <way id='11' action='modify' version='1'>
        <nd ref='3'/><nd ref='4'/>{ROAD}<tag k='name' v='Ours'/>
    </way>
    <way id='12' action='delete' version='1'/>
    <way id='13' action='modify' version='1'><nd ref='1'/><tag k='building' v='shed'/></way>
</osm>"""
