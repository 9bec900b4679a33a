"""A graph that has had more versions than any cache holds."""

import sqlalchemy as sa

from central_server.catalog.snapshot import load
from graphium.catalog import tables
from graphium.fleet.state import Fleet
from graphium.models.versions import Metadata, State

HOURS = 5000


def row(number, state):
    metadata = Metadata(
        id=number,
        graph_name="g",
        version=f"v{number}",
        state=state,
        valid_from=number,
        creation_timestamp=number,
        storage_timestamp=number,
    )
    return {"graph": "g", "name": f"v{number}", "metadata": metadata.to_json(), "retired": False}


def test_only_versions_that_have_changed_are_parsed_again():
    engine = sa.create_engine("sqlite://")
    tables.schema.create_all(engine)
    with engine.begin() as connection:
        graph = {"name": "g", "revision": "1", "fleet": Fleet().to_json()}
        connection.execute(tables.graphs.insert(), graph)
        connection.execute(tables.versions.insert(), [row(n, State.INITIAL) for n in range(HOURS)])
        before = load(connection, "g")
        first = tables.versions.update().where(tables.versions.c.name == "v0")
        connection.execute(first.values(row(0, State.DELETED)))
        after = load(connection, "g")
    parsed = [name for name, each in after.versions.items() if each is not before.versions[name]]
    assert parsed == ["v0"]
    assert after.retained == before.retained[1:]
