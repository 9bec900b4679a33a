"""Modes, departures, measures and minutes as people type them."""

from datetime import datetime
from pathlib import Path
from re import findall
from zoneinfo import ZoneInfo

import pytest

from graphium.errors import InvalidInput
from graphium.layers.scopes import parse_modes
from graphium.models.modes import MODE_NAMES, Mode, parse_mode
from graphium.osrm.parsing.requests import parse_profile
from graphium.routing.parameters import parse_departure, parse_minutes, parse_vehicle
from graphium.util.times import to_datetime
from satellite_server.settings import SatelliteSettings

AUCKLAND = 174.76, -36.85


@pytest.mark.parametrize(("name", "mode"), MODE_NAMES.items())
def test_a_name_means_one_mode_everywhere(name, mode):
    typed = name.upper()
    assert Mode(typed) is parse_mode(typed) is parse_profile(typed) is mode
    assert parse_modes(typed, "speeds") == (mode,)
    assert SatelliteSettings.model_construct(routing_modes=typed).modes == (mode,)


def test_the_docs_list_every_name():
    page = Path(__file__).parents[2] / "docs/reference/modes.md"
    rows = [findall(r"`([a-z_-]+)`", line) for line in page.read_text().splitlines() if "|" in line]
    assert {name: row[0] for row in rows for name in row} == MODE_NAMES


@pytest.mark.parametrize("text", ["20:30", " 8:30 PM", "20.30", "20h30", "20:30:00", "20.30 Uhr"])
def test_a_time_of_day_is_today_at_the_start(text):
    zone = ZoneInfo("Pacific/Auckland")
    before = datetime.now(zone).date()
    moment = to_datetime(parse_departure(text, AUCKLAND)).astimezone(zone)
    assert (moment.hour, moment.minute) == (20, 30)
    assert before <= moment.date() <= datetime.now(zone).date()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2030", "20:30"),
        ("15.01", "15.01"),
        ("0800", "08:00"),
        ("8", "08:00"),
        ("2099", "no day"),
        ("2027-01", "no day"),
    ],
)
def test_a_departure_is_one_moment(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_departure(text, AUCKLAND)


@pytest.mark.parametrize("text", ["7,5", "7.5 t", "7500kg", "7,500 KG", "7.500kg", "7 500 kg"])
def test_weights(text):
    assert parse_vehicle({"weight": text}).weight == 7.5


def test_minutes_with_units_and_half_minutes():
    assert parse_minutes("5min, 10 minutes") == parse_minutes("5,10") == [5, 10]
    assert parse_minutes("7.0,5.0") == parse_minutes("7, 5") == [5, 7]
    for text in "7,5", "2,5 10", "2,5min":
        with pytest.raises(InvalidInput, match="one limit or two"):
            parse_minutes(text)
