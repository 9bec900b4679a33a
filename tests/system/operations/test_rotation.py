"""Changing the secret with which a running satellite follows its central."""

import threading
from contextlib import contextmanager

from tests.support.maps import Map
from tests.support.servers import SUBSCRIBER, eventually


@contextmanager
def reading(satellite):
    """Yield the set of what reads of `current` get meanwhile."""
    seen, done = set(), threading.Event()

    def read():
        while not done.wait(0.02):
            seen.add(satellite.current("osm"))

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield seen
    finally:
        done.set()
        reader.join()


def test_a_secret_is_rotated_without_a_restart_or_a_gap(site, tmp_path):
    file, hooks = tmp_path / "secret", tmp_path / "hooks"
    file.write_text(SUBSCRIBER[1])
    central = site.central()
    client, town = central.client, Map("A-B", {"AB": ""}).write(tmp_path / "town.osm")
    client.import_version(town, "osm", "v1")
    client.activate("osm", "v1")
    (north,) = site.satellites(
        "north",
        subscribe="osm",
        central_url=central.url,
        central_user=SUBSCRIBER[0],
        central_password_file=file,
        switch_hook=f"sh -c 'echo switched >> {hooks}'",
        gate_timeout=0,
    )
    eventually(lambda: north.current("osm") == "v1" and hooks.exists())
    member = north.subscription("osm").member
    first, second = (client.add_token(SUBSCRIBER[0], name).secret for name in ("first", "second"))
    foreign = client.add_token("admin", "foreign").secret

    with reading(north) as seen:
        for secret, logged in [
            ("half-writ", "the old one stays in use for osm: the user name or the password is"),
            (foreign, "it is for another account than satellite"),
            (first, "with the new password"),
        ]:
            file.write_text(secret + "\r\n")
            eventually(lambda logged=logged: logged in north.log.read_text())
        client.add_user(SUBSCRIBER[0], "subscriber", replace=True)
        north.client.subscribe("osm", central.url, "default", password=second)
        client.remove_token(SUBSCRIBER[0], "first")
        eventually(lambda: central.http.get("status", auth=("", first)).status_code == 401)
        client.import_version(town, "osm", "v2")
        client.publish("osm", "v2")
        eventually(lambda: client.metadata("osm", "v2").state == "SYNCHRONIZED")

    assert seen == {"v1"}
    assert hooks.read_text() == "switched\n"
    assert north.subscription("osm").member == member
    log = north.log.read_text()
    assert "Cannot follow" not in log
    assert not any(secret in log for secret in ("half-writ", foreign, first, second))
