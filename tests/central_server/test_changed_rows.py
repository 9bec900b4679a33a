"""A central that follows a map by its changed rows, against what the whole versions give."""

import shutil

from graphium import comparison
from graphium.filters.selection import Selection
from graphium.store.parts import write_part
from tests.checks.judged import verdicts
from tests.support.edited_graphs import edited_graphs
from tests.support.tables import digest_of, with_column

WHERE = "streetType <> 'primary'"


def test_versions_views_and_layers_follow_random_edits(site, graph, tmp_path):
    central, view, rows = site.central(), f"{graph}_view", tmp_path / "rows"
    client, tables = central.client, list(edited_graphs(3, tmp_path, count=5))
    cache = central.data / "cache"

    def add(number):
        write_part(tables[number].to_batches(), rows)
        return client.import_converted(graph, str(number), rows).digest

    def write_records(number):
        ids = tables[number]["id"].to_pylist()[number::3]
        client.write_layer(graph, "counts", [{"segmentId": id_, "on": number} for id_ in ids])

    def layers():
        return [client.records(name, "counts") for name in (graph, view)]

    first = add(0)
    client.create_view(view, graph, where=WHERE)
    client.activate(graph, "0")
    for number in range(1, len(tables)):
        old, new, version = tables[number - 1], tables[number], str(number)
        write_records(number - 1)
        layers()
        add(number)
        assessment, expected = client.check(graph, version), verdicts(old, new)
        assert assessment.changes == comparison.diff(old, new).summary
        assert assessment.verdicts[: len(expected)] == list(expected.values())
        assert client.lineage(graph, "0", version) == comparison.lineage(tables[0], new)
        selected = digest_of(Selection(where=WHERE).apply(new.to_batches))
        assert client.digest(view, version).digest == selected
        client.activate(graph, version, force=True)

    carried = layers()
    assert {record["on"] for record in carried[1]} == {0, 1, 2, 3}
    shutil.rmtree(central.data / "layers")
    for path in [*cache.glob("*lineage"), *cache.glob("*.reverse-patch-*")]:
        path.unlink()
    assert layers() == carried

    # The version that records were written for need not be unpacked for a further one.
    (origin := cache / f"{first}.arrow").unlink()
    tables.append(with_column(tables[2], "name", ["New"] * len(tables[2])))
    add(5)
    assert client.records(graph, "counts", "5") == client.records(graph, "counts", "2")
    assert not origin.exists()
