"""Roads that jump or stretch absurdly far, and honest edits that look a little like that."""

import pytest

from graphium import read
from tests.checks.judged import verdicts, ways
from tests.support.maps import save_opl

TOWN = {
    "n1": "x9 y47",
    "n2": "x9.001 y47",
    "n3": "x9.002 y47",
    "n4": "x9.003 y47",
    "w1": "Thighway=primary,name=Main Nn1,n2,n3",
    "w2": "Troute=ferry,foot=yes Nn3,n4",
}
FAR = {"n5": "x8.5 y47"}
BENDS = {f"n{n}": f"x{9 - (n - 4) / 10:.1f} y47" for n in (5, 6, 7)}
MAIN = "Thighway=primary,name=Main N"


@pytest.fixture
def judged(tmp_path):
    def graph(changes):
        lines = (f"{name} v1 {rest}" for name, rest in sorted((TOWN | changes).items()) if rest)
        return read(save_opl(tmp_path / "town.osm", "\n".join(lines)))

    return lambda old, new: verdicts(graph(old), graph(new))["roads-displaced"]


@pytest.mark.parametrize(
    "change",
    [
        *({node: "x0 y0"} for node in ("n1", "n2", "n3")),
        {f"n{n}": f"x10.00{n} y47" for n in range(1, 5)},
        FAR | {"w1": MAIN + "n5,n1,n2,n3"},
    ],
)
def test_a_road_that_jumps_or_stretches_is_stopped_and_named(judged, change):
    verdict = judged({}, change)
    assert (verdict.outcome, ways(verdict)) == ("failed", [1])
    assert verdict.message.endswith("more than 20 km: Main")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param({}, {"n1": "x8.99 y47"}, id="corrected"),
        pytest.param({"n1": "x0 y0"}, {}, id="mended"),
        pytest.param({}, {"n4": "x12 y47"}, id="ferry"),
        pytest.param({}, FAR | {"w3": MAIN + "n5,n1"}, id="new"),
        pytest.param({}, BENDS | {"w1": MAIN + "n7,n6,n5,n1,n2,n3"}, id="extended"),
        pytest.param(
            BENDS | {"w3": MAIN + "n7,n6,n5,n1"}, BENDS | {"w3": MAIN + "n7,n1"}, id="simplified"
        ),
        pytest.param(FAR | {"w3": MAIN + "n5,n1"}, FAR | {"w1": MAIN + "n5,n1,n2,n3"}, id="merged"),
    ],
)
def test_an_honest_edit_passes(judged, old, new):
    assert judged(old, new).outcome == "passed"
