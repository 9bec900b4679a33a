"""The coordinate systems that users' files state, and the way from them to WGS84 degrees."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import orjson

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Floats

_MAX_CHARACTERS = 2**16
_CODE = re.compile(
    r"(?:(?:urn:(?:x-)?ogc:def:crs:|https?://www\.opengis\.net/def/crs/)?"
    r"(EPSG|ESRI|OGC|IGNF)(?:[:/][\d.]*(?=[:/]))?[:/ ] *)?(\d{4,6}|(?<=[:/])\w{1,20})",
    re.IGNORECASE,
)
_CODE_OF_WKT = re.compile(r'(?:AUTHORITY|ID)\[\s*"(EPSG|ESRI|OGC)",\s*"?(\w+)"?\s*\]\s*\]$')
_NAMES_A_FILE = re.compile(
    r'=|EXTENSION|PARAMETERFILE|GEOID_?MODEL|"PROJ[ -]|"value":"', re.IGNORECASE
)
_WGS84 = ("EPSG:4326", "OGC:CRS84")
_REMEDY = "name it by its code, as in --crs EPSG:25832"


@lru_cache(maxsize=64)
def to_degrees(crs: str) -> Callable[[Floats], Floats]:
    """Return a function for points, one in each row, given a code, WKT or PROJJSON.

    Points have the eastward coordinate first, as in every GIS format.
    """
    if (definition := _definition(crs.strip().removeprefix("\ufeff"))) in _WGS84:
        return np.asarray

    import pyproj  # slow to import

    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    try:
        source = pyproj.CRS(definition).to_2d()
        transformer = pyproj.Transformer.from_crs(
            source, "OGC:CRS84", always_xy=True, allow_ballpark=False
        )
    except pyproj.exceptions.ProjError:
        raise InvalidInput(
            f"the coordinate system {definition[:60]!r} is unknown, or cannot be turned into "
            f"WGS84: {_REMEDY}"
        ) from None
    return lambda points: np.column_stack(transformer.transform(*points.T.tolist()))


def _definition(text: str) -> str:
    """Prefer a code. PROJ would open the files that a full definition names, so refuse those."""
    if len(text) > _MAX_CHARACTERS:
        raise InvalidInput(f"the coordinate system's definition is too long: {_REMEDY}")
    if found := _CODE.fullmatch(text) or _CODE_OF_WKT.search(text):
        return f"{found[1] or 'EPSG'}:{found[2]}".upper()
    if re.fullmatch(r"(?i)wgs[ -]?84", text):
        return _WGS84[0]
    if text.startswith("{"):
        try:
            members = orjson.loads(text)
        except orjson.JSONDecodeError:
            raise InvalidInput(f"the coordinate system is not valid JSON: {_REMEDY}") from None
        if isinstance(id_ := members.get("id"), dict):
            return _definition(f"{id_.get('authority')}:{id_.get('code')}")
        text = orjson.dumps(members).decode()
    elif not re.match(r"[A-Z_]+\[", text):
        raise InvalidInput(f"{text[:60]!r} is no coordinate system: {_REMEDY}")
    if _NAMES_A_FILE.search(text):
        raise InvalidInput(f"the coordinate system's definition may need other files: {_REMEDY}")
    return text
