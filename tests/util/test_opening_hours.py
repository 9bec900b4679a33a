import random
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from graphium.errors import InvalidInput, TooLarge
from graphium.util import opening_hours
from graphium.util.times import EARLIEST, LATEST, parse_time, time_text, to_datetime

BERLIN = ZoneInfo("Europe/Berlin")
HEIDELBERG = (8.7, 49.4)
HOUR = 3_600_000


def periods(text, since, until, zone=BERLIN, place=()):
    found = opening_hours.intervals(text, zone, parse_time(since), parse_time(until), *place)
    return [f"{time_text(begin)[5:16]} {time_text(end)[5:16]}" for begin, end in found]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("mo-fr 7:00-9:00", "Mo-Fr 07:00-09:00"),
        (" MON - FRI:  07:00 \u2013 09:00; ", "Mo-Fr 07:00-09:00"),
        ("Su, ph 00:00-22:00", "Su,PH 00:00-22:00"),
        ("Mo-Fr 07:00-09:00, 16:00-18:00", "Mo-Fr 07:00-09:00,16:00-18:00"),
        ("Mo-Fr 06:00-10:00 Sa 07:00-10:00", "Mo-Fr 06:00-10:00, Sa 07:00-10:00"),
        ("Dec , 07:00-09:00", "Dec, Mo-Su 07:00-09:00"),
        ("Mo-Fr 7-9, 16-18", "Mo-Fr 07:00-09:00,16:00-18:00"),
        ("22-06", "22:00-06:00"),
        ("7-9 Uhr", "07:00-09:00"),
        ("Sa,So", "Sa,Su"),
        ("Mo-Do", "Mo-Th"),
        ("Dec 24-26", "Dec 24-Dec 26"),
        ("2026-12-01 - 2027-03-01", "2026 Dec 1-2027 Mar 1"),
        ("07:00-09:00; 16:00-18:00", "07:00-09:00,16:00-18:00"),
        ("Mo-Fr 07:00-09:00;16:00-18:00", "Mo-Fr 07:00-09:00,16:00-18:00"),
        ("Mo 07:00-09:00; Sa; Mo 16:00-18:00", "Mo 07:00-09:00,16:00-18:00; Sa"),
        ("Mo-Fr 22:00-06:00; Sa 08:00-12:00", "Mo-Fr 22:00-06:00, Sa 08:00-12:00"),
        ("Mo-Fr 22:00-06:00;We 23:00-05:00", "Mo-Fr 22:00-06:00; We 23:00-05:00"),
        ("Mo-Fr 08:00-18:00;12:00-13:00 off", "Mo-Fr 08:00-18:00; 12:00-13:00 closed"),
        ("november - april", "Nov-Apr"),
        ("mar 15-Sep 15", "Mar 15-Sep 15"),
    ],
)
def test_hours_are_read_as_people_type_them(typed, meant):
    assert opening_hours.normalized(typed) == opening_hours.normalized(meant) == meant


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "grammar"),
        ("winter", "grammar"),
        ("11-04", "grammar"),
        ("Sa-Do", "grammar"),
        ("Mo-Fr 08:00-16:00; SH off", "school holidays"),
        ('"when flashing"', "comment"),
        ("10:00+", "open end"),
        ("Feb 30", "no such day"),
    ],
)
def test_hours_that_cannot_be_told_are_refused(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        opening_hours.check(text)


def test_a_very_long_text_is_refused():
    with pytest.raises(TooLarge):
        opening_hours.check("Mo 10:00-11:00;" * 100)


def test_periods_are_local_and_cut_to_the_window():
    assert periods("22:00-06:00", "2027-01-04T00:00Z", "2027-01-04T23:00Z") == [
        "01-04T00:00 01-04T05:00",
        "01-04T21:00 01-04T23:00",
    ]


def test_hours_hold_whenever_the_clocks_show_them():
    spring = periods("01:00-02:30", "2026-03-28T12:00Z", "2026-03-29T12:00Z")
    autumn = periods("01:00-02:30", "2026-10-24T12:00Z", "2026-10-25T12:00Z")
    assert spring == ["03-29T00:00 03-29T01:00"]
    assert autumn == ["10-24T23:00 10-25T00:30", "10-25T01:00 10-25T01:30"]


def test_public_holidays_are_those_of_the_country():
    window = ("2028-10-01T00:00Z", "2028-10-31T00:00Z")
    assert periods("PH", *window, place=HEIDELBERG) == ["10-02T22:00 10-03T22:00"]
    vienna = periods("PH", *window, ZoneInfo("Europe/Vienna"), (16.37, 48.2))
    assert vienna == ["10-25T22:00 10-26T22:00"]


def test_the_sun_is_that_of_the_place():
    (day,) = periods("sunrise-sunset", "2027-06-21T00:00Z", "2027-06-21T23:00Z", place=HEIDELBERG)
    assert "06-21T03:10" < day[:11] < "06-21T03:30"
    assert "06-21T19:25" < day[12:] < "06-21T19:45"


def test_times_outside_the_grammars_years_have_no_periods():
    assert opening_hours.intervals("24/7", UTC, EARLIEST, EARLIEST + HOUR) == []
    assert opening_hours.intervals("24/7", UTC, LATEST - HOUR, LATEST) == []


@pytest.mark.parametrize("name", ["Europe/Berlin", "Australia/Lord_Howe", "Pacific/Kiritimati"])
def test_periods_agree_with_the_clock_all_year(name):
    zone, chance, since = ZoneInfo(name), random.Random(1), parse_time("2027-01-01")
    until = since + 365 * 24 * HOUR
    found = opening_hours.intervals("Sa,Su 01:30-02:45", zone, since, until)
    edges = [time + step for period in found for time in period for step in (-1, 0)]
    for time in edges + [chance.randrange(since, until) for _ in range(500)]:
        clock = to_datetime(time).astimezone(zone)
        holds = clock.weekday() >= 5 and (1, 30) <= (clock.hour, clock.minute) < (2, 45)
        assert any(begin <= time < end for begin, end in found) == holds, clock
