from math import inf

import pytest

from graphium.osm.rules import access, conditions, limits, speeds
from graphium.osm.rules.conditions import Comparison, Condition
from graphium.osm.rules.modes import BUS, TRUCK
from tests.support.maps import Map


@pytest.mark.parametrize(
    ("metres", "spellings"),
    [
        (3.5, ["3.5", "3,5", "3.50 m", "3.5M", "3.5 metres", "350 cm", "3500mm", "4;3.5", "4|3.5"]),
        (3.5, ["3m50", "3 m 5", "3.5 m (11'6\")"]),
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
        (7.5, ["7.5 to", "7t5"]),
        (3.628739, ["8000 lbs", "8,000 lb", "4 st", "4 tons"]),
        (1.016047, ["1 lt", "20 cwt"]),
        (inf, ["none"]),
        (None, ["heavy", "3500", "3 m", "12'2\""]),
    ],
)
def test_weights(tonnes, spellings):
    assert [limits.tonnes(text) for text in spellings] == [tonnes] * len(spellings)


@pytest.mark.parametrize(
    ("measure", "text", "amount"),
    [
        ("width", "250", 2.5),
        ("height", "3800", 3.8),
        ("length", "120", 120),
        ("weight", "7500", 7.5),
        ("weight", "120", 120),
        ("axles", "3", 3),
        ("axles", "2.5", None),
    ],
)
def test_a_bare_number_is_in_the_only_unit_that_makes_sense(measure, text, amount):
    assert limits.amount(measure, text) == amount


@pytest.mark.parametrize(
    ("seconds", "spellings"),
    [
        (5400, ["90", "01:30", "1:30:00", "90 min", "1 h 30 min", "1h30", "1,5 hours", "pt1h30m"]),
        (93_600, ["26:00", "p1dt2h"]),
        (0, ["", "half an hour", "20-30", "99999 h"]),
    ],
)
def test_durations(seconds, spellings):
    assert [speeds.duration_seconds(text) for text in spellings] == [seconds] * len(spellings)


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
     "no @ (weight>heavy)", "yes @ (stay < 2 hours)", "no @ 15.03. bis 15.09.",
     "no @ (22:00-06:00 AND (weight>50 OR length>10))"],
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


@pytest.mark.parametrize(
    "tag",
    [
        "hour_on=22:00",
        "hazmat:B:conditional=no @ wet",
        "seasonal=summer",
        "wheelchair=nein",
        "maxaxles=few",
        "maxheight:lanes=3|low",
        "maxunladenweight=3",
        "maxweight:lanes:conditional=7|7 @ Su",
        "trailer=perhaps",
    ],
)
def test_the_import_reports_what_routes_cannot_follow(tag):
    (examples,) = Map("A-B", {"AB": tag}).findings().values()
    assert list(examples) == [f"way/1 {tag}"]


@pytest.mark.parametrize(
    "tags",
    [
        "maxheight:signed=no, maxweight:emergency=none, maxaxles=3, goods=no, duration=long",
        "hgv=no, hour_on=22:00, hour_off=06:00",
    ],
)
def test_the_import_does_not_report_what_is_followed_or_binds_nobody(tags):
    assert Map("A-B", {"AB": tags}).findings() == {}


@pytest.mark.parametrize(
    ("duration", "cause"), [("half an hour", "not understood"), ("00:00:01", "100 km/h")]
)
def test_a_duration_that_cannot_be_used_is_reported(duration, cause):
    (reason,) = Map("A-B", {"AB": f"route=ferry, duration={duration}"}).findings()
    assert "duration" in reason
    assert cause in reason


@pytest.mark.parametrize(
    ("origin", "hours", "is_reported"),
    [((77.2, 28.6), "PH", True), ((8.7, 49.4), "PH", False), ((8.7, 49.4), "Mo; SH off", True)],
)
def test_holidays_without_known_dates_are_reported(origin, hours, is_reported):
    ban = f"access:conditional=no @ ({hours})"
    turn = ("AB", "B", "BC", f"restriction:conditional=no_straight_on @ ({hours})")
    town = Map("A-B-C", {"AB": "", "BC": ban}, {"C": ban}, [turn], origin)
    found = {why: sorted(one.split()[0] for one in own) for why, own in town.findings().items()}
    reason = "condition applied in part: the dates of its holidays are not known"
    assert found == ({reason: ["node/67", "relation/1", "way/2"]} if is_reported else {})
