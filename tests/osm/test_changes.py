"""Upstream's change files: in any order, and from a wider area than the map."""

import random

import pytest

from graphium.osm.input.coverage import MARGIN
from tests.support.maps import read_graph, save_opl
from tests.support.needs import real_data

NODES = "".join(f"n{n} v3 x9.00{n} y47\n" for n in range(1, 6))
STREET = NODES + "w1 v3 Thighway=path Nn1,n2\nw2 v3 Twaterway=ditch Nn2,n3\n"


def reported(findings, reason):
    return [text for each in findings if each.reason.startswith(reason) for text in each.examples]


@pytest.mark.parametrize("seed", range(6))
def test_change_files_give_one_graph_in_any_order(tmp_path, seed):
    rng, versions, state = random.Random(seed), {}, {}
    choices = {
        **{f"n{n}": [f"x9.00{n} y47.001", f"x9.00{n} y47 Tbarrier=wall", "dD"] for n in (3, 4)},
        **{
            f"w{w}": [f"T{tag} Nn{w},n{w + 1}" for tag in ("highway=road", "a=b")] + ["dD"]
            for w in (2, 3, 4)
        },
    }
    files = []
    for number in range(5):
        lines = {}
        for name in rng.sample(sorted(choices), 3):
            versions[name] = versions.get(name, 3) + 1
            lines[name] = f"{name} v{versions[name]} {rng.choice(choices[name])}"
        files.append(save_opl(tmp_path / f"{number}.osc", "\n".join(lines.values())))
        state |= lines
    merged = {line.split()[0]: line for line in STREET.splitlines()} | state
    alive = "\n".join(line for line in merged.values() if "dD" not in line)
    expected = read_graph(save_opl(tmp_path / "merged.osm", alive))[0]

    base = save_opl(tmp_path / "base.pbf", STREET)
    assert reported(read_graph(base, *files)[1], "change not applied") == []
    rng.shuffle(files)
    assert read_graph(base, *files)[0] == expected


@pytest.mark.parametrize("base_name", ["base.pbf", "base.osm"])
@pytest.mark.parametrize("old", ["n1 v2 x9 y47.001", "w1 v2 dD", "w2 v2 Thighway=path Nn2,n3"])
def test_a_change_older_than_the_map_loses_and_is_reported(tmp_path, base_name, old):
    base = save_opl(tmp_path / base_name, STREET)
    table, findings = read_graph(base, save_opl(tmp_path / "old.osc", old))
    assert table == read_graph(base)[0]
    [text] = reported(findings, "change not applied")
    assert text.endswith(f"/{old[1]} version 2 in old.osc")


@pytest.mark.parametrize(("month", "ways"), [(1, [1]), (3, [1, 3])])
def test_where_a_deletion_repeats_a_version_the_newer_file_wins(tmp_path, month, ways):
    deleting = "n5 v4 t2026-02-01T00:00:00Z x9 y47\nw3 v1 dD"
    adding = f"w3 v1 t2026-0{month}-01T00:00:00Z Thighway=path Nn3,n4"
    texts = {"base.pbf": STREET, "deleting.osc": deleting, "adding.osc": adding}
    files = [save_opl(tmp_path / name, opl) for name, opl in texts.items()]
    assert read_graph(*files)[0]["way_id"].to_pylist() == ways


def test_a_second_map_wins_even_if_it_is_older_and_that_is_reported(tmp_path):
    second = save_opl(tmp_path / "second.osm", "w1 v1 Thighway=road Nn1,n2")
    table, findings = read_graph(save_opl(tmp_path / "base.pbf", STREET), second)
    assert table["street_type"].to_pylist() == ["road"]
    assert reported(findings, "older version applied") == ["way/1 version 1 in second.osm"]


def test_new_roads_stay_if_they_are_near_the_map_or_lead_to_it(tmp_path):
    near = 9.005 + MARGIN / 2e7
    change = f"""
        n11 v1 x{near} y47
        n12 v1 x9.1 y47
        n13 v1 x9.2 y47
        n14 v1 x9.3 y47
        n15 v1 x9.4 y47
        w11 v1 Thighway=path Nn11,n12
        w12 v1 Thighway=path Nn12,n13
        w14 v1 Thighway=path Nn14,n15
    """
    files = save_opl(tmp_path / "base.pbf", STREET), save_opl(tmp_path / "new.osc", change)
    table, findings = read_graph(*files)
    assert table["way_id"].to_pylist() == [1, 11, 12]
    assert reported(findings, "way skipped: it is outside") == ["way/14"]


def test_a_map_across_the_antimeridian_does_not_cover_the_globe(tmp_path):
    islands = "n1 x179.999 y-17\nn2 x-179.999 y-17\nw1 Thighway=path Nn1,n2"
    africa = "n8 v1 x30 y-17\nn9 v1 x30.001 y-17\nw9 v1 Thighway=path Nn8,n9"
    files = save_opl(tmp_path / "base.pbf", islands), save_opl(tmp_path / "new.osc", africa)
    assert read_graph(*files)[0]["way_id"].to_pylist() == [1]


@pytest.mark.parametrize("at", [None, 1_800_000_000_000])
def test_real_worldwide_changes_add_nothing_to_a_city(at):
    city = real_data("osm/extracts/atlanta-us-2021-09-10.osm.pbf")
    world = real_data("osm/history/000466354.osc.gz")
    assert read_graph(city, world, at=at)[0] == read_graph(city)[0]
