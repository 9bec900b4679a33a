"""What of upstream's change files applies: neither outdated versions nor roads from elsewhere."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, Mask, components, find, run_starts
from graphium.osm.findings import Findings
from graphium.osm.input.coverage import Coverage
from graphium.osm.input.extract import KINDS, Extract, read_dated
from graphium.osm.input.files import OsmFile
from graphium.osm.input.merging import once
from graphium.util.progress import Progress

Dated = tuple[Extract, int]
"""A file with the second of its last edit, or 0 for a map or a file that does not say."""

_LATEST = 2**32 - 1


def read_changes(file: OsmFile, progress: Progress) -> Dated:
    extract = read_dated(file, progress, located_ways=file.is_xml)
    last_edit = extract.last_edit()
    for kind in KINDS:
        extract = extract.replace(kind, extract.table(kind).drop_columns("since"))
    return extract, last_edit


def without_outdated(files: list[Dated], findings: Findings) -> list[Extract]:
    """Drop each change to an object of which an earlier file has a higher version."""
    extracts, times = [each for each, _ in files], np.array([time for _, time in files])
    if len(files) == 1:
        return extracts
    for kind in KINDS:
        own_rows = [once(each, kind, each.table(kind)) for each in extracts]
        tables = [
            each.table(kind).select(["id", "version", "visible"]).take(rows)
            for each, rows in zip(extracts, own_rows, strict=True)
        ]
        counts = list(map(len, tables))
        outdated = _outdated(pa.concat_tables(tables), np.repeat(times, counts))
        for number, loses in enumerate(np.split(outdated, np.cumsum(counts)[:-1])):
            extract, losers = extracts[number], tables[number].filter(loses)
            reason = "older version applied: a later map replaces an earlier one's objects"
            if extract.is_change:
                reason = "change not applied: an earlier file has a newer version"
                extracts[number] = extract.replace(
                    kind, extract.table(kind).take(own_rows[number][~loses])
                )
            pairs = zip(losers["id"], losers["version"], strict=True)
            examples = (f"{kind}/{id} version {version} in {extract.name}" for id, version in pairs)
            findings.add(reason, len(losers), examples)
    return extracts


def _outdated(rows: pa.Table, times: Ints) -> Mask:
    """Mark the rows that are older than an earlier one. A row without a version never is.

    A deletion may repeat the version that it deletes, and an extract's feed may bring that version
    back later. So there the times of the two files decide.
    """
    order = np.argsort(rows["id"].to_numpy(), kind="stable")
    ids, versions, visible = (rows[name].to_numpy()[order] for name in ("id", "version", "visible"))
    times = times[order]
    defends = versions << 32 | np.where(visible, 0, times)
    challenges = versions << 32 | np.where(visible & (times > 0), times, _LATEST)
    ranks = np.unique([defends, challenges], return_inverse=True)[1].reshape(2, -1)
    defends, challenges = np.cumsum(run_starts(ids)) << 32 | ranks
    outdated = np.zeros(len(ids), np.bool_)
    outdated[order[1:]] = np.maximum.accumulate(defends)[:-1] > challenges[1:]
    return np.asarray(outdated & (rows["version"].to_numpy() > 0))


def without_outside(extracts: list[Extract], findings: Findings) -> list[Extract]:
    """Drop the changes to roads that neither are in the maps, reach their area nor lead to it."""
    changes = [each for each in extracts if each.is_change]
    if not changes:
        return extracts
    outside = roads_outside([each for each in extracts if not each.is_change], changes)
    findings.add_ways("way skipped: it is outside the area of the map", outside)
    stays = ~pc.field("id").isin(pa.array(outside))
    return [e.replace("way", e.objects.ways.filter(stays)) if e.is_change else e for e in extracts]


def roads_outside(maps: list[Extract], changes: list[Extract]) -> Ints:
    roads = pa.concat_tables(each.objects.ways.select(["id", "nodes"]) for each in changes)
    roads = roads.filter(pc.list_value_length(roads["nodes"]).to_numpy() > 0)
    way_ids, ways = np.unique(roads["id"].to_numpy(), return_inverse=True)
    ways = np.repeat(ways, pc.list_value_length(roads["nodes"]).to_numpy())
    node_ids, nodes = np.unique(pc.list_flatten(roads["nodes"]).to_numpy(), return_inverse=True)

    coverage, is_inside = Coverage.of(maps), np.zeros(len(node_ids), np.bool_)
    for ids, lons, lats in (block for each in [*maps, *changes] for block in each.points()):
        positions, found = find(node_ids, ids)
        is_inside[positions[found][coverage.contains(lons[found], lats[found])]] = True
    stays = np.isin(way_ids, np.concatenate([each.objects.ways["id"].to_numpy() for each in maps]))
    stays[ways[is_inside[nodes]]] = True
    if stays.all():
        return way_ids[:0]

    networks = components(ways, len(way_ids) + nodes, len(way_ids) + len(node_ids))[: len(way_ids)]
    return np.asarray(way_ids[~np.isin(networks, networks[stays])])
