from math import inf

import pytest

from graphium.osm.rules import access, conditions, limits
from graphium.osm.rules.conditions import Comparison, Condition
from graphium.osm.rules.modes import BUS, TRUCK
from tests.support.maps import Map


@pytest.mark.parametrize(
    ("metres", "spellings"),
    [
        (3.5, ["3.5", "3,5", "3.50 m", "3.5M", "3.5 metres", "350 cm", "3500mm", "4;3.5", "4|3.5"]),
        (
            3.7084,
            ["12'2\"", "12' 2\"", "12'2", "12 ft 2 in", "12\u20192\u201d", "12'2''", "146 in"],
        ),
        (3.6576, ["12'", "12 ft", "12'0\"", "12 feet", "4 yd"]),
        (3.9, ["below_default"]),
        (inf, ["none", "default", "unsigned"]),
        (None, ["", "low", "16\"12'", "0", "-3", "250", "3.5 t", "nan", "1e3"]),
    ],
)
def test_lengths(metres, spellings):
    assert [limits.metres(text) for text in spellings] == [metres] * len(spellings)


@pytest.mark.parametrize(
    ("tonnes", "spellings"),
    [
        (7.5, ["7.5", "7,5", "7.5 t", "7.5T", "7500 kg", "7.500 kg", "7,500kg", "7.5 tonnes"]),
        (3.628739, ["8000 lbs", "8,000 lb", "4 st", "4 tons"]),
        (1.016047, ["1 lt", "20 cwt"]),
        (inf, ["none"]),
        (None, ["heavy", "3500", "3 m", "12'2\""]),
    ],
)
def test_weights(tonnes, spellings):
    assert [limits.tonnes(text) for text in spellings] == [tonnes] * len(spellings)


NIGHT = Condition(hours=("22:00-06:00",))
WEEK = Condition(hours=("Mo-Fr 16:00-18:00; Sa 08:00-11:00",))
HEAVY = Condition(comparisons=(Comparison("weight", ">", 7.5),))


@pytest.mark.parametrize(
    ("text", "clauses"),
    [
        ("30 @ (22:00-06:00)", [("30", NIGHT)]),
        ("No@22:00-6:00", [("no", NIGHT)]),
        ("yes @ (Mo-Fr 16:00-18:00;Sa 08:00-11:00)", [("yes", WEEK)]),
        ("yes @ Mo-Fr 16:00-18:00;Sa 08:00-11:00; no @ weight>7.5", [("yes", WEEK), ("no", HEAVY)]),
        ("no @ (weight > 7.5 t), yes @ (22:00-06:00);", [("no", HEAVY), ("yes", NIGHT)]),
        ("no @ (weight>7.5); bus;delivery @ 22:00-06:00", [("no", HEAVY), ("bus;delivery", NIGHT)]),
        ("no @ (22:00-06:00 AND weight>7.5)", [("no", HEAVY._replace(hours=NIGHT.hours))]),
        ("no @ (22:00-06:00) and (weight>7500 kg)", [("no", HEAVY._replace(hours=NIGHT.hours))]),
        ("no @ (22:00-06:00 OR weight>7.5)", [("no", NIGHT), ("no", HEAVY)]),
        ("none @ destination", [("none", Condition(purposes=frozenset(["destination"])))]),
        ("none @ (hgv, bus)", [("none", Condition(modes=TRUCK | BUS))]),
        ("no @ hazmat:water", [("no", Condition(hazmat=True))]),
        ("no @ ((sunset+01:00)-06:00)", [("no", Condition(hours=("(sunset+01:00)-06:00",)))]),
    ],
)  # fmt: skip
def test_conditions(text, clauses):
    assert list(conditions.parse(text)) == clauses
    assert not conditions.is_unknown(text)


@pytest.mark.parametrize(
    "text",
    ["", "no", "@ Mo", "no @", "80 @ wet", "no @ winter", "no @ (SH)", "no @ (Mo AND snow)",
     "no @ (weight>heavy)", "yes @ (stay < 2 hours)", "no @ 15.03. bis 15.09."],
)  # fmt: skip
def test_what_cannot_be_evaluated_has_no_clause(text):
    assert conditions.parse(text) == ()
    assert conditions.is_unknown(text)


def test_the_other_clauses_of_such_a_value_hold():
    text = "80 @ wet; 30 @ (22:00-06:00)"
    assert conditions.parse(text) == (("30", NIGHT),)
    assert conditions.is_unknown(text)


def test_a_clause_with_a_strange_value_is_unknown():
    assert conditions.is_unknown("perhaps @ (Mo)", access.is_unknown)


@pytest.mark.parametrize("tag", ["hour_on=22:00", "hazmat:B:conditional=no @ wet"])
def test_the_import_reports_what_routes_cannot_follow(tag):
    (examples,) = Map("A-B", {"AB": tag}).findings().values()
    assert list(examples) == [f"way/1 {tag}"]
