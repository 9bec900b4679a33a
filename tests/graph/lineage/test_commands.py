import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from graphium import remap
from graphium.cli.application import app
from graphium.errors import InvalidInput
from tests.support.maps import Map

DRAWING = """
    A-B-C   E-F   G-H-I   K-L

      D
    """
OLD = Map(DRAWING, dict.fromkeys(["ABC", "EF", "GHI", "KL"], ""))
NEW = Map(DRAWING, dict.fromkeys(["ABC", "FE", "GH", "BD"], ""))
IDS = {name: row["id"] for town in (OLD, NEW) for name, row in town.segments.items()}


def remapped(folder, text, encoding="utf-8"):
    """Return the report, the output and the orphans, with segments named in braces."""
    (folder / "data.csv").write_bytes(text.format(**IDS).encode(encoding))
    report = remap(OLD.graph(), NEW.graph(), folder / "data.csv")
    texts = [
        (folder / f"data.{n}.csv").read_bytes().decode(encoding) for n in ("remapped", "orphans")
    ]
    for name, id_ in IDS.items():
        texts = [text.replace(str(id_), f"{{{name}}}") for text in texts]
    return report, *texts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_table_keeps_its_style_and_all_its_rows(tmp_path, encoding):
    head = "Tolls;;\r\nSegment ID;Direction; Note"
    rows = (
        '{ABC};both;"007"\r\n{EF};Forward; Maß \r\n{GHI};;"a;""b"""\r\n{KL};bkw;1,50\r\n5;tow;\r\n'
    )
    report, output, orphans = remapped(tmp_path, f"{head}\r\n{rows}", encoding)
    assert output == (
        f'{head}\r\n{{AB}};both;"007"\r\n{{BC}};both;"007"\r\n'
        '{FE};Backward; Maß \r\n{GH};;"a;""b"""\r\n'
    )
    assert orphans == (
        f'{head};start;end;orphan_reason\r\n{{GHI}};;"a;""b""";0,5;1;this part is gone\r\n'
        "{KL};bkw;1,50;0;1;gone\r\n5;tow;;0;1;not in the old version\r\n"
    )
    assert (report.rows, report.carried, report.partly_carried, report.orphaned) == (5, 2, 1, 2)


def test_start_and_end_move_along(tmp_path):
    _, output, _ = remapped(tmp_path, "id,start,end\n{ABC},25%,\n{EF},0.1,0.1\n")
    assert output == "id,start,end\n{AB},0.5,\n{BC},0,\n{FE},0.9,0.9\n"
    _, output, _ = remapped(tmp_path, "segmentId,startShare,endShare\n{EF},0.1,0.3\n")
    assert output == "segmentId,startShare,endShare\n{FE},0.7,0.9\n"  # as a layer is exported


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("dir", "tow", "bkw"), ("linkDirectionForward", "1", "0"), ("side", "forward", "backward")],
)
def test_a_direction_turns_round_under_any_name(tmp_path, name, before, after):
    _, output, _ = remapped(tmp_path, f"id,{name}\n{{EF}},{before}\n")
    assert output == f"id,{name}\n{{FE}},{after}\n"


def test_columns_for_each_direction_change_places(tmp_path):
    _, output, _ = remapped(tmp_path, "id,speed_tow,speed_bkw\n{EF},30,50\n")
    assert output == "id,speed_tow,speed_bkw\n{FE},50,30\n"
    _, output, orphans = remapped(tmp_path, "id,speed_tow\n{EF},30\n")
    assert (output, "{EF},30,reversed" in orphans) == ("id,speed_tow\n", True)


def test_columns_of_whole_and_broken_numbers_change_places(tmp_path):
    rows = {"id": [IDS["EF"]], "v_forward": [30], "v_backward": [7.5]}
    pq.write_table(pa.table(rows), tmp_path / "data.parquet")
    output = pq.read_table(remap(OLD.graph(), NEW.graph(), tmp_path / "data.parquet").output)
    assert output.to_pylist() == [{"id": IDS["FE"], "v_forward": 7.5, "v_backward": 30}]


def test_a_table_without_rows(tmp_path):
    assert remapped(tmp_path, "id,direction\n")[1:] == (
        "id,direction\n",
        "id,direction,orphan_reason\n",
    )


def test_parquet_stays_parquet_and_a_merge_adds_shares(tmp_path):
    rows = {"SegmentId": [IDS["FE"], IDS["BC"]], "direction_tow": [True, None], "v": [1.5, 2.5]}
    pq.write_table(pa.table(rows), tmp_path / "data.parquet")
    report = remap(NEW.graph(), OLD.graph(), tmp_path / "data.parquet")
    assert pq.read_table(report.output).to_pydict() == rows | {
        "SegmentId": [IDS["EF"], IDS["ABC"]],
        "direction_tow": [False, None],
        "start": [0, 0.5],
        "end": [1, 1],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("road,speed\n1,2\n", "no column segment_id"),
        ("id,start,end\n1,2026-01-01,2026-02-01\n", "line 2: start .*rename"),
        ("id,start,end\n1,0.6,0.5\n", "after its end"),
        ("id,direction\n1,north\n", "line 2: direction"),
        ("id,to_id\n1,2\n", "turns"),
    ],
)
def test_a_refused_table_leaves_no_file(tmp_path, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        remapped(tmp_path, text)
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_no_input_or_result_is_overwritten(tmp_path):
    data, link, other = (tmp_path / name for name in ("data.csv", "link.csv", "other.csv"))
    data.write_text("id\n1\n")
    link.symlink_to(data)
    for targets in ((data, other), (other, link), (other, other)):
        with pytest.raises(InvalidInput, match="would overwrite"):
            remap(OLD.graph(), NEW.graph(), data, *targets)
    assert data.read_text() == "id\n1\n"


def test_the_commands(tmp_path):
    files = [str(town.write(tmp_path / f"{n}.osm.pbf")) for n, town in enumerate((OLD, NEW))]

    def run(command, *options):
        return (
            CliRunner()
            .invoke(app, [command, *files, *map(str, options)], catch_exceptions=False)
            .stdout
        )

    text = run("diff", "--geojson", tmp_path / "changes.geojson")
    assert "1 added, 1 removed, 1 reshaped, 0 retagged, 1 split, 0 merged" in text
    assert json.loads((tmp_path / "changes.geojson").read_text())["features"]
    assert json.loads(run("diff", "--json"))["removed"][0]["oldId"] == IDS["KL"]
    (tmp_path / "data.csv").write_text(f"link\n{IDS['KL']}\n")
    assert (
        json.loads(run("remap", tmp_path / "data.csv", "--id-column", "link", "--json"))["orphaned"]
        == 1
    )

    polish = tmp_path / "polish.csv"
    polish.write_text(f"id;town\n{IDS['KL']};Łódź\n", "cp1250")
    assert "was read as windows-1250" in run("remap", polish)
    assert json.loads(run("remap", polish, "--encoding", "cp1251", "--json"))["encoding"] == (
        "windows-1251"
    )
