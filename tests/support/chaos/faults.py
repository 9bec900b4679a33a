"""The faults of a chaos run. Each lasts for a `with` block, and yields whether it could strike."""

from contextlib import contextmanager, suppress

import psycopg

from tests.support.chaos.disks import full


@contextmanager
def kill(fleet, server, chance):
    server.kill()
    yield True
    server.launch()


@contextmanager
def pause(fleet, server, chance):
    server.pause()
    yield True
    server.resume()


@contextmanager
def cut(fleet, server, chance):
    """Part a satellite from the central, or a replica from its connections to the database."""
    if link := fleet.links.get(server):
        chance.choice([link.cut, link.drop])()
        yield True
        link.fault = fleet.relay
        return
    with psycopg.connect(fleet.database_url, autocommit=True) as database:
        ended = database.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = current_database() AND application_name = %s",
            [server.name],
        ).fetchall()
    yield bool(ended)


@contextmanager
def fill_disk(fleet, server, chance):
    """For a replica, this may be the store that both share."""
    shared = server in fleet.replicas and chance.random() < 0.5
    folder, writers = (fleet.store, fleet.replicas) if shared else (server.data, [server])
    with full(folder, writers, room=chance.choice([0, 0, 16 << 10, 128 << 10])):
        yield True


@contextmanager
def flip_byte(fleet, server, chance):
    """Damage a copy, a part or a delta. The store is spared, since nothing could restore it."""
    paths = sorted([*server.data.glob("graphs/*/[!.]*"), *server.data.glob("cache/[!.]*")])
    which, where, flipped = chance.random(), chance.random(), False
    with suppress(FileNotFoundError, IndexError):  # it has just gone, or there is nothing to flip
        path = paths[int(which * len(paths))]
        with path.open("r+b") as file:
            place = file.seek(int(where * path.stat().st_size))
            byte = file.read(1)[0]
            file.seek(place)
            file.write(bytes([byte ^ 0xFF]))
        flipped = True
    yield flipped


FAULTS = [kill, pause, cut, fill_disk, flip_byte]
