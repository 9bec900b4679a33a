import random
import time
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from graphium.cli.output import when
from graphium.errors import InvalidInput
from graphium.util.time_parsing import TimeUnit, notation_of
from graphium.util.times import LATEST, iso_time, local_text, parse_time, time_text, zone_at

VIENNA = ZoneInfo("Europe/Vienna")


def read(value, *zone, **options):
    return time_text(parse_time(value, *zone, **options))


def column(values, unit=None, relative=False):
    notation = notation_of(values, unit, relative)
    return [read(value, notation=notation) for value in values]


@pytest.mark.parametrize(
    "value",
    [
        *("2026-12-31 18:30", "2026-12-31T18:30:00", "2026/12/31 18:30:00.000", "20261231T1830"),
        *("31.12.2026 18.30", "31.12.26 18:30 Uhr", "31. 12. 2026, 18h30", "31/12/26 1830"),
        *(
            "12/31/2026 6:30\N{NARROW NO-BREAK SPACE}PM",
            "31-DECEMBER-2026, 18:30",
            "31-Dec-26 18:30",
        ),
        *("Dec 31st, 2026 at 6.30 p.m.", "Thu, 31 Dec 2026 17:30:00 GMT", "2026-W53-4T18:30"),
        *("2026-12-31T12:30-05:00", "2026-12-31 12:30:00-05", "2026-12-31 19:30 UTC+2"),
        *("202612311830", 20261231183000, 1798738200, 1798738200000, 1798738200000.0),
        *(
            "1798738200s",
            datetime(2026, 12, 31, 18, 30),
            datetime(2026, 12, 31, 17, 30, tzinfo=UTC),
        ),
    ],
)
def test_spellings_of_one_time(value):
    assert read(value, VIENNA) == read(iso_time(value), VIENNA) == "2026-12-31T17:30:00Z"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("31.12.2026 18:00-20:00", "period"),
        ("2026-12-31 08:00-10:00", "period"),
        ("2026-12-31T18:00-20:00", "period"),
        ("31.12.2026 8 - 10", "period"),
        ("01/02/2027", "the day or the month"),
        ("26-12-31", "write it like"),
        ("31.12.", "write it like"),
        ("31.12.99", "1999 or 2099"),
        ("31.12.2026 18.5", "write it like"),
        ("31.12.2026 18:00 CET", "write it like"),
        ("30.02.2026", "day"),
        ("31.12.2026 25:00", "no day has"),
        ("31.12.2026 18:00 PM", "AM or PM"),
        ("46387", "could be a spreadsheet"),
        ("45306.3541666667", "spreadsheet"),
        ("31122026", "could be"),
        ("2026123118", "could be"),
        ("1798738200000000", "outside the years"),
        ("2027-03-28 02:30", "does not exist"),
        ("2027-10-31 02:30", r"occurs twice.*02:30:00\+02:00 or .*02:30:00\+01:00"),
    ],
)
def test_an_unclear_time_is_refused_with_the_cause(value, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_time(value, VIENNA)


def test_a_day_month_or_year_has_a_start_and_an_end():
    for value in "2027", "2027-01", 20270101, date(2027, 1, 1), "31.12.2026 24:00":
        assert read(value) == "2027-01-01T00:00:00Z"
    for value in "2026", "2026-12", "31.12.26", "2027-01-01 00:00":
        assert read(value, end_of_day=True) == "2027-01-01T00:00:00Z"
    assert read("28.03.2027", VIENNA, end_of_day=True) == "2027-03-28T22:00:00Z"  # of 23 hours
    assert read("2024-09-08", ZoneInfo("America/Santiago")) == "2024-09-08T04:00:00Z"  # no 00:00
    assert parse_time("9999-12-31", end_of_day=True) == LATEST


def test_a_column_has_one_unit_and_one_order():
    assert column([20240101, "2024-01-02"]) == ["2024-01-01T00:00:00Z", "2024-01-02T00:00:00Z"]
    assert column([1704067200, "1704067200.5"])[1] == "2024-01-01T00:00:00.500Z"
    assert column([1000, 2000, 3000], relative=True)[1] == "1970-01-01T00:00:02Z"
    assert column([5, 1704067200], TimeUnit.SECONDS)[0] == "1970-01-01T00:00:05Z"
    assert column(["01/02/2027", "13/02/2027"])[0] == "2027-02-01T00:00:00Z"
    assert column(["01/02/2027", "02/13/2027"])[0] == "2027-01-02T00:00:00Z"
    for values in [1704067200, 1704067200000], [5, 1704067200], [20240101, 20240102, 20241301]:
        with pytest.raises(InvalidInput, match="--time-unit"):
            notation_of(values, relative=True)
    with pytest.raises(InvalidInput, match="could be"):
        notation_of([45306, 45325], relative=True)  # as a spreadsheet counts days
    with pytest.raises(InvalidInput, match="has the day first"):
        notation_of(["13/02/2027", "02/13/2027"])


def test_random_columns_are_read_as_written():
    dice = random.Random(1)
    forms = [
        "%d.%m.%y %H.%M",
        "%Y%m%d%H%M",
        "%b %d, %Y %I:%M %p",
        "%m/%d/%Y %H:%M",
        "%d-%m-%Y %H%M",
    ]
    for _ in range(20):
        start = datetime(2000, 1, 1, tzinfo=UTC)
        moments = [start + timedelta(minutes=dice.randrange(25_000_000)) for _ in range(30)]
        seconds = [int(moment.timestamp()) for moment in moments]
        written = [[moment.strftime(form) for moment in moments] for form in forms]
        for values in *written, seconds, [1000 * second for second in seconds]:
            assert column(values) == [time_text(1000 * second) for second in seconds]


def test_local_text_reads_back_across_the_changes_of_the_clocks():
    for day in "2027-03-28", "2027-10-31":
        times = range(parse_time(day, VIENNA), parse_time(day, VIENNA, end_of_day=True), 1_800_000)
        assert [parse_time(local_text(time, VIENNA), VIENNA) for time in times] == list(times)
    assert local_text(parse_time("2027-07-01T06:30Z"), VIENNA) == "2027-07-01 08:30:00"


def test_a_place_has_a_zone_which_is_looked_up_only_if_needed():
    assert read("2027-07-01 08:30", lambda: zone_at(16.37, 48.21)) == "2027-07-01T06:30:00Z"
    assert read("2027-07-01 08:30", zone_at(-30, 30)) == "2027-07-01T10:30:00Z"
    assert read("2027-07-01 08:30Z", lambda: 1 / 0) == "2027-07-01T08:30:00Z"


def test_a_printed_time_is_read_back_as_the_same_instant():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        printed = when(1_798_738_200_000)
    time.tzset()
    assert printed == "2026-12-31 12:30:00-05:00"
    assert parse_time(printed) == 1_798_738_200_000
