"""On which side of the road traffic keeps. A place's time zone tells its country."""

from functools import lru_cache

import numpy as np

from graphium.graph.columnar.arrays import Ints, Mask, number_values
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.util.times import zone_at

_CELLS_PER_DEGREE = 32
_CELLS_PER_COLUMN = 256 * _CELLS_PER_DEGREE

_LEFT_BY_REGION = {
    "Africa": """Blantyre Dar_es_Salaam Gaborone Harare Johannesburg Kampala Lusaka Maputo Maseru
        Mbabane Nairobi Windhoek""",
    "America": """Anguilla Antigua Barbados Cayman Dominica Grand_Turk Grenada Guyana Jamaica
        Montserrat Nassau Paramaribo Port_of_Spain St_Kitts St_Lucia St_Thomas St_Vincent
        Tortola""",
    "Asia": """Bangkok Brunei Colombo Dhaka Dili Famagusta Hong_Kong Jakarta Jayapura Karachi
        Kathmandu Kolkata Kuala_Lumpur Kuching Macau Makassar Nicosia Pontianak Singapore Thimphu
        Tokyo""",
    "Atlantic": "Bermuda South_Georgia St_Helena Stanley",
    "Europe": "Dublin Guernsey Isle_of_Man Jersey London Malta",
    "Indian": "Christmas Cocos Mahe Maldives Mauritius",
    "Pacific": """Apia Auckland Bougainville Chatham Fakaofo Fiji Funafuti Guadalcanal Kanton
        Kiritimati Nauru Niue Norfolk Pitcairn Port_Moresby Rarotonga Tarawa Tongatapu""",
}
_LEFT = {f"{region}/{city}" for region, own in _LEFT_BY_REGION.items() for city in own.split()}


def drives_on_left(lon: float, lat: float) -> bool:
    zone = str(zone_at(lon, lat))
    if zone == "Asia/Bangkok" and lon > 102 and (lat > 18.5 or lon > 105.7):
        return False  # the north of Vietnam shares Thailand's zone
    return zone in _LEFT or zone.startswith("Australia/")


def keep_left(lons: Ints, lats: Ints) -> Mask:
    """Tell the same for many points, each by the middle of its cell of about three kilometres."""
    size = UNITS_PER_DEGREE // _CELLS_PER_DEGREE
    rows = lats // size + 90 * _CELLS_PER_DEGREE
    cells, numbers = number_values((lons // size).astype(np.int64) * _CELLS_PER_COLUMN + rows)
    return np.array(list(map(_in_cell, cells.tolist())), bool)[numbers]


@lru_cache(maxsize=1 << 18)
def _in_cell(cell: int) -> bool:
    lon, lat = ((number + 0.5) / _CELLS_PER_DEGREE for number in divmod(cell, _CELLS_PER_COLUMN))
    return drives_on_left(min(lon, 180), min(lat - 90, 90))
