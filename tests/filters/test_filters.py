import re
from itertools import compress

import cql2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphium.errors import InvalidInput, TooLarge
from graphium.filters.evaluation import compile_filter
from graphium.graph.schema import Access
from tests.support.random_graphs import random_graph
from tests.support.tables import with_column

BIG = 9223210650993768785
CAR, BIKE = Access.PRIVATE_CAR, Access.BIKE
COLUMNS = {  # of the segments a, b, c and d
    "id": [-5, 7, BIG, BIG + 1],
    "node_ids": [[1, 2], [2, 9, 3], [3, 4], [4, 1]],
    "length_cm": [29, 10_000, 10_001, 5],
    "name": ["O'Brien Road", "Rue de l'Église", None, "100% a_b\n\\"],
    "frc": [0, 4, 7, 10],
    "form_of_way": [1, 4, -1, 15],
    "access_tow": [CAR, CAR | BIKE, BIKE, 0],
    "access_bkw": [0, CAR | BIKE, CAR, 0],
    "tunnel": [True, False, False, True],
    "tags": [
        [("lit", "yes"), ("name:de", "Weg")],
        [],
        [("a b", "1"), ("lit", "no")],
        [("turn-lanes", "")],
    ],
}
ROADS = random_graph(4)
for name, values in COLUMNS.items():
    ROADS = with_column(ROADS, name, values)
(ROADS,) = ROADS.to_batches()


def passing(where):
    passes = compile_filter(where)
    assert passes(ROADS[1:]).tolist() == passes(ROADS).tolist()[1:]
    assert passes(ROADS[:0]).tolist() == []
    return "".join(letter for letter, passed in zip("abcd", passes(ROADS), strict=True) if passed)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("frc <= 4", "ab"),
        ("4.5 < frc", "cd"),
        ("frc != 4 and frc <> 7", "ad"),
        ("frc < 100000", "abcd"),
        ("frc BETWEEN 4 AND 7", "bc"),
        ("frc not between 4 and 7", "ad"),
        ("frc IN (0, 7.0, 4.5, 1e1)", "acd"),
        (f"id = {BIG}", "c"),
        (f"id > {BIG}", "d"),
        (f"id IN (-5, {BIG + 1}, 99999999999999999999)", "ad"),
        ("length = 0.29", "a"),
        ("length IN (0.29, 100, 0.051)", "ab"),
        ("length > 100", "c"),
        ("length > 100.0099999999", "c"),
        ("startNodeId = 2 OR endNodeId = 1", "bd"),
        ("startNodeId > endNodeId", "d"),
        ("frc = 0 OR frc = 4 AND NOT tunnel", "ab"),
        ("(frc = 0 OR frc = 4) AND NOT tunnel", "b"),
        ("tunnel", "ad"),
        ("tunnel = false", "bc"),
        ("TRUE", "abcd"),
        ("1 = 2", ""),
        ("name = 'O''Brien Road'", "a"),
        (r"name = 'O\'Brien Road'", "a"),
        (r"name LIKE 'O\'B%' OR name LIKE '%\\' OR name = 'O\'Neil'", "a"),
        (r"name = 'O\' OR name = 'O''Brien Road'", "a"),
        ("name LIKE 'R_e %'", "b"),
        ("name NOT LIKE '%Road'", "bd"),
        (r"name LIKE '%\% a\_b_\\'", "d"),
        ("name LIKE '.*'", ""),
        ("CASEI(name) LIKE casei('%ÉGLISE')", "b"),
        ("ACCENTI(CASEI(name)) LIKE '%eglise'", "b"),
        ("name IS NULL", "c"),
        ("formOfWay IN ('PART_OF_ROUNDABOUT', 'NOT_APPLICABLE')", "bc"),
        ("tags.lit = 'yes'", "a"),
        ("tags.lit <> 'yes'", "c"),
        ("tags.lit NOT IN ('yes')", "c"),
        ("NOT tags.lit = 'yes' OR tags.lit IS NULL", "bcd"),
        ("tags.name:de IS NOT NULL OR tags.turn-lanes = ''", "ad"),
        ("\"tags.a b\" = '1'", "c"),
        ("A_CONTAINS(accessTow, ('BIKE'))", "bc"),
        ("A_CONTAINS(accessTow, ('BIKE', 'PRIVATE_CAR'))", "b"),
        ("a_overlaps(accessTow, ('BIKE', 'PRIVATE_CAR'))", "abc"),
        ("A_CONTAINEDBY(accessTow, ('BIKE'))", "cd"),
        ("A_EQUALS(accessBkw, ())", "ad"),
        ("NOT A_EQUALS(accessTow, accessBkw)", "ac"),
        ("\ufefffrc = 0\r\n\tOR\u00a0frc=4", "ab"),
    ],
)
def test_filters(where, expected):
    assert passing(where) == expected


@pytest.mark.parametrize(
    ("where", "values", "expected"),
    [
        ("tags.maxheight < 4", ["3,8", "12'6\"", "380", "10"], "abc"),
        ("tags.maxheight >= 4", ["default", "none", "low", "unknown"], "ab"),
        ("NOT tags.maxheight >= 4", ["default", "3.9 m", "low", None], "b"),
        ("tags.maxheight = 3.8", ["3.80", "3.8 m", "4;3.8", "3.81"], "abc"),
        ("tags.maxheight = '3.8'", ["3.80", "3.8", "4", None], "b"),
        ("7.5 >= tags.maxweight:hgv", ["7500 kg", "7.5t", "12", "8 st"], "abd"),
        ("tags.maxspeed BETWEEN 45 AND 50", ["30 mph", "DE:urban", "none", "5"], "ab"),
        ("tags.maxspeed:forward > 130", ["none", "signals", "130", "85 mph"], "ad"),
        ("tags.width < 3", ["2.5 m", "9 ft", "300 cm", "narrow"], "ab"),
        ("tags.length > 300", ["350 m", "1.2 km", "350", "350 ft"], "abc"),
        ("tags.minspeed >= 60", ["60", "none", "40 mph", "40"], "ac"),
        ("tags.layer IN (-1, 2)", ["-1", "+2", "-1;2", "1"], "ab"),
        ("tags.incline > 10", ["12%", "9.5 %", "up", "1e99"], "a"),
        ("tags.lanes > lanesTow", ["99", "-2", None, "9" * 30], "a"),
    ],
)
def test_a_tag_is_a_number_beside_a_number(where, values, expected):
    key = re.search(r"tags\.(\S+)", where)[1]
    tags = [[(key, value)] if value else [] for value in values]
    (roads,) = with_column(random_graph(4), "tags", tags).to_batches()
    assert "".join(compress("abcd", compile_filter(where)(roads))) == expected


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("", "empty"),
        ("frc <", "ends too soon"),
        ("(frc < 4", "ends too soon"),
        ("frc == 4", "character 6"),
        ("frc + 1 = 4", "character 5"),
        ("name = 'open", "single quotes"),
        ("name = ‘Weg’", "single quotes"),
        ('name = "Weg"', "single quotes"),
        ("name = NULL", "IS NULL"),
        ("name = '\ud800'", "Unicode"),
        ("highway = 'primary'", r"unknown field 'highway'.*tags\.KEY"),
        ("street_type = 'primary'", "did you mean streetType"),
        ("frc = '4'", "frc, which is a number, with '4', which is text"),
        ("name > 2", "text"),
        ("tags.lanes IN (2, '3')", "compares"),
        ("frc IN (1, 'a')", "compares"),
        ("frc IN ()", "empty"),
        ("frc IN (lanesTow)", "fixed value"),
        ("frc LIKE '1%'", "needs text"),
        ("name LIKE 'a\\'", "backslash"),
        ("frc", "TRUE or FALSE"),
        ("frc < 1e400", "digits"),
        ("frc < 1e-400", "digits"),
        ("accessTow = 'BIKE'", "A_CONTAINS"),
        ("A_CONTAINS(accessTow, ('bike'))", "did you mean BIKE"),
        ("A_CONTAINS(name, ('BIKE'))", "list of modes"),
        ("A_CONTAINS(accessTow)", "two lists"),
        ("CASEI(('a')) = 'a'", "single value"),
        ("formOfWay = 'ROUNDABOUT'", "PART_OF_ROUNDABOUT"),
        ("CASEI(ACCENTI(casei(name))) = 'a'", "once is enough"),
        ("sleep(9)", "unknown function"),
    ],
)
def test_a_bad_filter_names_its_fault(where, cause):
    with pytest.raises(InvalidInput, match=cause):
        compile_filter(where)


def test_limits():
    assert passing("NOT " * 32 + "tunnel") == "ad"
    assert passing(" OR ".join(["frc = 4"] * 200)) == "b"
    assert passing(f"id IN ({', '.join(str(BIG - n) for n in range(3000))})") == "c"
    assert passing(f"name LIKE '{'%_' * 128}'") == ""
    assert passing("(" * 30_000 + "tunnel" + ")" * 30_000) == "ad"
    for where in (
        "NOT " * 33 + "tunnel",
        "NOT " * 16_000 + "tunnel",
        "CASEI(" * 9_000 + "name" + ")" * 9_000 + "= 'a'",
        " OR ".join(["frc = 4"] * 201),
        f"name LIKE '{'a' * 257}'",
        " " * 65_536 + "tunnel",
    ):
        with pytest.raises(TooLarge):
            compile_filter(where)


WORDS = """( ) , AND OR NOT IN IS NULL LIKE BETWEEN = < TRUE 1 -0.5 'a' '%' 'BIKE' name frc length
tunnel accessTow tags.lit formOfWay CASEI( A_EQUALS( ('a') (1) (TRUE) ()"""
VALUES = st.sampled_from([word for word in WORDS.split()[12:] if not word.endswith("(")])
SHAPES = ["{} = {}", "{} < {}", "{} IN {}", "{} LIKE {}", "{0} BETWEEN {1} AND {1}", "{} IS NULL"]
SHAPES += ["A_OVERLAPS({}, {})", "ACCENTI({}) = CASEI({})", "A_EQUALS({}, {}) IN (TRUE)"]


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(WORDS.split()), max_size=6).map(" ".join)
    | st.builds(str.format, st.sampled_from(SHAPES), VALUES, VALUES)
)
def test_a_filter_that_is_accepted_can_be_applied(where):
    try:
        passes = compile_filter(where)
    except InvalidInput:
        return
    assert len(passes(ROADS)) == len(ROADS)


CONDITIONS = st.sampled_from(
    ["frc < 5", "frc IN (0, 10)", "tunnel = TRUE", "length BETWEEN 0.1 AND 100", "frc <> 7"]
)
FILTERS = st.recursive(
    CONDITIONS,
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{} AND {}", "{} OR {}", "({} OR {})", "NOT ({})"]),
        inner,
        inner,
    ),
    max_leaves=6,
)


@given(FILTERS)
def test_another_implementation_agrees(where):
    rows = [row | {"length": row["length_cm"] / 100} for row in ROADS.to_pylist()]
    expected = [cql2.parse_text(where).matches({"properties": row}) for row in rows]
    assert compile_filter(where)(ROADS).tolist() == expected
