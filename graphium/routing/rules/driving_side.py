"""On which side of the road traffic keeps. A place's time zone tells its country."""

from graphium.util.times import zone_at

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
