"""The same roadworks in every format, as the usual programs save them."""

import json
import sqlite3
import struct
from contextlib import closing
from datetime import date, datetime
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
import xlsxwriter
from pyproj import CRS

from graphium.errors import InvalidInput, TooLarge
from graphium.formats.geo.crs import to_degrees
from tests.locating.town import (
    at,
    feature_collection,
    fields,
    line,
    load,
    places,
    projected,
    write_gis,
)

WORKS = line(at("B", 29, 4), at("y", 0, 3))
PLACES = [("ByC", None, 0.2, 0.5)]
OWN = {"firm": "Müller Straßenbau", "lanes": 2}
COLUMNS = {name: [value] for name, value in OWN.items()}
UTM = projected(WORKS, "EPSG:25832")


def zipped(main, without=()):
    with ZipFile(path := main.with_suffix(".zip"), "w") as archive:
        for part in main.parent.glob(f"{main.stem}.*"):
            if part.suffix not in (".zip", *without):
                archive.write(part, f"export/{part.name}")
                archive.writestr(f"__MACOSX/export/._{part.name}", "")
    return path


def assert_loads(path, content=None, **options):
    draft = load(path, content, **options)
    assert (places(draft), fields(draft.rows)) == (PLACES, [OWN])


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:25832", "EPSG:31467"])
@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp"])
def test_a_gis_file_in_its_own_coordinate_system(tmp_path, suffix, crs):
    path = write_gis(tmp_path / f"works{suffix}", [WORKS], crs, **COLUMNS)
    assert_loads(zipped(path) if suffix == ".shp" else path)


def test_a_shapefile_without_its_side_files(tmp_path):
    path = write_gis(tmp_path / "works.shp", [WORKS], **COLUMNS)
    assert_loads(zipped(path, [".cpg"]))
    assert_loads(zipped(path, [".prj"]), crs="25832")
    for missing, cause in {".prj": "--crs", ".dbf": r"lacks its \.dbf"}.items():
        with pytest.raises(InvalidInput, match=cause):
            load(zipped(path, [missing]))
    with pytest.raises(InvalidInput, match="zip them"):
        load(path)


def test_a_shapefile_in_a_code_page(tmp_path):
    path = write_gis(tmp_path / "works.shp", [WORKS], firm=["Müller Straßenbau"[:-2]], lanes=[2])
    dbf = path.with_suffix(".dbf")
    in_utf8, in_1252 = OWN["firm"][:-2].encode(), OWN["firm"].encode("cp1252")
    dbf.write_bytes(dbf.read_bytes().replace(in_utf8, in_1252))
    path.with_suffix(".cpg").write_text("ANSI 1252")
    assert_loads(zipped(path))


def test_geoparquet(tmp_path):
    column = {"encoding": "WKB", "crs": CRS("EPSG:25832").to_json_dict()}
    geo = json.dumps({"primary_column": "shape", "columns": {"shape": column}})
    pq.write_table(pa.table(COLUMNS | {"shape": [UTM.wkb]}, metadata={"geo": geo}), tmp_path / "a")
    assert_loads(tmp_path / "a")


@pytest.mark.parametrize(
    ("cell", "crs"),
    [
        (WORKS.wkt, None),
        (shapely.force_3d(shapely.MultiLineString([WORKS])).wkt.lower(), None),
        (f"SRID=25832;{UTM.wkt}", None),
        (shapely.to_wkb(shapely.set_srid(UTM, 25832), hex=True, include_srid=True), None),
        (UTM.wkt, "epsg:25832"),
    ],
)
def test_a_geometry_in_a_cell(tmp_path, cell, crs):
    content = f'Roadworks\n\nfirm;WKT;lanes\n{OWN["firm"]};"{cell}";2\n'
    assert_loads(tmp_path / "works.csv", content, crs=crs)


def test_geojson_keeps_the_types_of_its_properties(tmp_path):
    own = [{"ref": "12", "start": 1.5, "tags": {"a": [1]}}, {"ref": 12, "start": "soon"}]
    content = "\ufeff" + feature_collection(*((WORKS, each) for each in own))
    assert fields(load(tmp_path / "works.json", content).rows) == own


def test_one_of_several_tables_must_be_named(tmp_path):
    write_gis(path := tmp_path / "city.gpkg", [WORKS], layer="works", **COLUMNS)
    write_gis(path, [WORKS], layer="plans", year=[2030])
    assert_loads(path, table="Works")
    with pytest.raises(InvalidInput, match=r"name one of .*plans.* with --table"):
        load(path)


def test_a_workbook_with_a_title_and_date_cells(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "works.xlsx") as book:
        book.add_worksheet("Read me").write(0, 0, "Ask the traffic centre")
        sheet = book.add_worksheet("Closures")
        sheet.merge_range(0, 0, 0, 3, "Closures in January")
        sheet.write_row(2, 1, ["Latitude", "Longitude", "Valid from", "Valid to", "Permit", "Cost"])
        sheet.write_row(3, 1, at("x", 0, 3)[::-1])
        for column, (value, shown) in enumerate(
            [
                (datetime(2027, 1, 15, 6, 30), "dd.mm.yyyy hh:mm"),
                (date(2027, 1, 17), "mm/dd/yy"),
                (7, "000"),
                (1.234, "0.00"),
            ],
            3,
        ):
            sheet.write(3, column, value, book.add_format({"num_format": shown}))
    draft = load(path, layer="closures")
    assert places(draft) == [("AxB", None, 0.5, 0.5)]
    assert fields(draft.rows) == [{"Permit": "007", "Cost": 1.234}]
    assert draft.rows["validFrom"][0].as_py().startswith("2027-01-15T06:30")
    assert draft.rows["validTo"].to_pylist() == ["2027-01-17"]


def test_an_osrm_file_counts_its_lines_from_the_first(tmp_path):
    with pytest.raises(InvalidInput, match="line 2: speed"):
        load(tmp_path / "speeds.csv", "65,120,30,1.5\n120,66,900\n", "speeds")


def test_a_file_cannot_refer_to_another(tmp_path):
    """Each of these would load the roadworks, or their coordinate system, from a second file."""
    other = write_gis(tmp_path / "other.shp", [WORKS], **COLUMNS)
    virtual = f"<OGRVRTDataSource><OGRVRTLayer name='other'><SrcDataSource>{other}</SrcDataSource>"
    virtual += "</OGRVRTLayer></OGRVRTDataSource>"
    with pytest.raises(InvalidInput):
        load(tmp_path / "works.gpkg", virtual)

    write_gis(main := tmp_path / "works.shp", [WORKS]).write_text(virtual)
    with pytest.raises(InvalidInput, match="not that of a Shapefile"):
        load(zipped(main))

    link = {"type": "link", "properties": {"href": other.with_suffix(".prj").as_uri()}}
    with pytest.raises(InvalidInput, match="no coordinate system"):
        load(tmp_path / "works.geojson", feature_collection((UTM, OWN), crs=link))

    write_gis(package := tmp_path / "view.gpkg", [WORKS], layer="works")
    with closing(sqlite3.connect(package, isolation_level=None)) as database:
        database.execute("CREATE VIEW shown AS SELECT * FROM works")
        database.execute("UPDATE gpkg_geometry_columns SET table_name = 'shown'")
    with pytest.raises(InvalidInput, match="no table of features"):
        load(package)


@pytest.mark.parametrize(
    "definition",
    [
        "+proj=longlat +nadgrids={grid}",
        'GEOGCS["a",DATUM["b",SPHEROID["c",6378137,298],EXTENSION["PROJ4_GRIDS","{grid}"]]]',
        'BOUNDCRS[ABRIDGEDTRANSFORMATION["a",METHOD["NTv2"],PARAMETERFILE["b","{grid}"]]]',
        '{"type": "BoundCRS", "parameters": [{"value" : "{grid}"}]}',
    ],
)
def test_a_coordinate_system_cannot_name_a_file(tmp_path, definition):
    with pytest.raises(InvalidInput, match=r"is no coordinate system|other files"):
        to_degrees(definition.replace("{grid}", str(tmp_path / "grid.gsb")))


@pytest.mark.parametrize(
    "cell",
    [
        "GEOMETRYCOLLECTION(" * 40_000 + "POINT(1 1)" + ")" * 40_000,
        (struct.pack("<BII", 1, 4, 1) * 50_000 + shapely.Point(1, 1).wkb).hex(),
        '{"type":"GeometryCollection","geometries":[' * 15_000 + "]}" * 15_000,
    ],
    ids=["WKT", "WKB", "GeoJSON"],
)
def test_endless_nesting_is_refused(tmp_path, cell):
    with pytest.raises(InvalidInput, match="line 2: the geometry"):
        load(tmp_path / "works.csv", 'geometry\n"' + cell.replace('"', '""') + '"\n')


def test_a_zip_that_unpacks_to_too_much_is_refused(tmp_path):
    with ZipFile(path := tmp_path / "works.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("works.shp", bytes(65 << 20))
    with pytest.raises(TooLarge, match="unpacks"):
        load(path)


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix):
    path = write_gis(tmp_path / f"works{suffix}", [WORKS] * 9, lanes=[2] * 9)
    for part in (path, path.with_suffix(".dbf"))[: 1 + (suffix == ".shp")]:
        whole = part.read_bytes()
        part.write_bytes(whole[: len(whole) * 2 // 3])
        with pytest.raises(InvalidInput, match="cannot read"):
            load(zipped(path) if suffix == ".shp" else path)
        part.write_bytes(whole)
