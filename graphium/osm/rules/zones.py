"""The speed limits for cars that zone codes such as `DE:urban` stand for."""

import re

_NO_LIMIT = 0
_KMH_PER_MPH = 1.609344
_COUNTRIES_IN_MPH = {"gb", "uk", "us"}

_COLUMNS = ("urban", "rural", "trunk", "motorway", "living_street")
# None where the country has no such zone, or its limit depends on more than the code says.
# fmt: off
_ROWS = {
    "at":     (50,   100,  100,  130,       7),
    "au":     (50,   None, None, None,      None),
    "be":     (50,   None, 120,  120,       20),
    "be-bru": (30,   70,   None, 120,       20),
    "be-vlg": (50,   70,   None, 120,       20),
    "be-wal": (50,   90,   None, 120,       20),
    "bg":     (50,   90,   120,  140,       20),
    "by":     (60,   90,   None, 110,       20),
    "ch":     (50,   80,   100,  120,       20),
    "cz":     (50,   90,   110,  130,       20),
    "de":     (50,   100,  None, _NO_LIMIT, 7),
    "dk":     (50,   80,   None, 130,       None),
    "ee":     (50,   90,   None, None,      20),
    "es":     (50,   90,   90,   120,       20),
    "fi":     (50,   80,   None, None,      20),
    "fr":     (50,   80,   110,  130,       20),
    "gr":     (50,   90,   110,  130,       None),
    "hr":     (50,   90,   110,  130,       None),
    "hu":     (50,   90,   110,  130,       20),
    "it":     (50,   90,   110,  130,       None),
    "lt":     (50,   90,   None, None,      20),
    "lu":     (50,   90,   None, 130,       20),
    "lv":     (50,   90,   None, None,      20),
    "nl":     (50,   80,   100,  130,       15),
    "no":     (50,   80,   None, None,      None),
    "pl":     (50,   90,   None, 140,       20),
    "pt":     (50,   90,   100,  120,       20),
    "ro":     (50,   90,   100,  130,       20),
    "rs":     (50,   80,   100,  130,       None),
    "ru":     (60,   90,   None, 110,       20),
    "se":     (50,   70,   None, 110,       None),
    "si":     (50,   90,   110,  130,       None),
    "sk":     (50,   90,   None, 130,       20),
    "ua":     (50,   90,   110,  130,       20),
    "za":     (60,   100,  None, 120,       None),
}
# fmt: on

_LIMITS = {
    **{
        f"{country}:{zone}": kmh
        for country, row in _ROWS.items()
        for zone, kmh in zip(_COLUMNS, row, strict=True)
    },
    **dict.fromkeys(["at:bicycle_road", "de:bicycle_road", "be:cyclestreet"], 30),
    **dict.fromkeys(["cz:urban_motorway", "cz:urban_trunk"], 80),
    **dict.fromkeys(["at:walk", "de:walk"], 7),
    **dict.fromkeys(["gb:nsl_restricted", "uk:nsl_restricted"], 48),
    **dict.fromkeys(["gb:nsl_single", "uk:nsl_single"], 97),
    **dict.fromkeys(["gb:nsl_dual", "uk:nsl_dual", "gb:motorway", "uk:motorway"], 113),
}
_NUMBERED_ZONE = re.compile(r"([a-z]{2})(?:-[a-z]{2,3})?:(?:zone:?)?([1-9][0-9]?)")


def zone_limit(code: str) -> int | None:
    """Return the km/h of a lower-case code, 0 if it means no limit, or None if it is unknown."""
    if match := _NUMBERED_ZONE.fullmatch(code):
        return round(int(match[2]) * (_KMH_PER_MPH if match[1] in _COUNTRIES_IN_MPH else 1))
    return _LIMITS.get(code)


def is_urban(code: str) -> bool:
    zone = code.rpartition(":")[2]
    return zone in ("urban", "living_street", "nsl_restricted") or bool(
        _NUMBERED_ZONE.fullmatch(code)
    )
