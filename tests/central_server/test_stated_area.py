import pytest

from central_server.versions.build import _polygon


@pytest.mark.parametrize(
    ("wkt", "is_kept"),
    [
        ("POLYGON ((0 46, 0 48, 9.5 48.000000000000007, 0 46))", True),
        ("POLYGON((-180 -90,180 -90,180 90,-180 -90),(9 1,9 2,8 2,9 1))", True),
        ("POLYGON ((0 46, 0 48, 9 48, 1 46))", False),
        ("POLYGON ((0 46, 0 48, 500000 48, 0 46))", False),
        ("POLYGON ((0 46, 0 48, 9 48, 0 46))\0<b>", False),
        ("POLYGON EMPTY", False),
        (None, False),
    ],
)
def test_a_stated_area_is_kept_as_written_if_it_is_a_polygon_on_earth(wkt, is_kept):
    assert _polygon(wkt) == (wkt if is_kept else None)
