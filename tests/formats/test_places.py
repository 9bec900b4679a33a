"""Files of places, as spreadsheets save them."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphium.errors import InvalidInput
from graphium.formats.user_tables.places import read_places

PLACES = [(14.51, 35.9, "007"), (-9.125, 38.75, "Café, Süd")]


def read(tmp_path, text, encoding="utf-8"):
    (file := tmp_path / "stops.csv").write_text(text, encoding)
    return [place[:3] for place in read_places(file, 3)[0]]


@pytest.mark.parametrize(
    "text",
    [
        'name,lon,lat\n007,14.51,35.9\n"Café, Süd",-9.125,38.75\n',
        "Tour 3\n\nLatitude;Longitude;Customer\n35,900;14,510;007\n\n38,750;-9,125;Café, Süd\n",
        "ID\tX\tY\tName\n1\t14.510°\t35.900°\t'007\n2\t\u22129.125\t38.750\tCafé, Süd\n",
        "note;lng;lat;stop\n;14.510;35.900;007\n;-9.125;38.750;Café, Süd\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_same_places_however_they_are_saved(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == PLACES


def test_parquet_without_names(tmp_path):
    pq.write_table(pa.table({"lat": [35.9], "lon": [14.51]}), tmp_path / "stops.parquet")
    place = 14.51, 35.9, None, "row 1 of stops.parquet"
    assert read_places(tmp_path / "stops.parquet", 3) == ([place], None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("14.51,35.9\n", "no header"),
        ("name,lon\nA,14.51\n", "no column lat"),
        ("lon,lat\n", "no places"),
        ("lon,lat\n1,2\n3,\n", "line 3: lat is empty"),
        ("x,y\n455000,3973000\n", "line 2: x is '455000', but must be WGS84 degrees"),
        ("lon,lat\n45.5,-122.6\n", "from -90 to 90"),
        ("lon;lat\n14.510.123;35.9\n", "but must be WGS84 degrees"),
        ("lon,lat\n14,51,35,9\n", "more cells than the header"),
        ("lon,lat\n" + "1,2\n" * 4, "more than 3 places"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, cause):
    with pytest.raises(InvalidInput, match=f"cannot read stops.csv: .*{cause}"):
        read(tmp_path, text)
