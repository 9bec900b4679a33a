"""Reading all that an operator is shown of a graph."""

import time

import sqlalchemy as sa

from central_server.catalog import updates
from central_server.catalog.snapshot import GraphSnapshot, load_members
from central_server.fleet import turned_away
from graphium.fleet.status import FleetStatus, describe


def read_status(connection: sa.Connection, graph: GraphSnapshot) -> FleetStatus:
    name, members = graph.name, load_members(connection, graph.name)
    status = describe(name, graph.fleet, graph.retained, members, time.time(), graph.protocols)
    return status.replace(
        updates=updates.status_of(connection, name),
        held_back=updates.held_back(connection, graph),
        turned_away=turned_away.recent(connection, name),
    )
