"""Backing up a running central, and restoring it on either catalog."""

import stat
import tarfile

import pytest

from graphium import Client, errors
from tests.support.backends import BACKENDS, options_for
from tests.support.servers import graphium

GRAPH = "roads"


@pytest.fixture(scope="module")
def backup(central, towns, tmp_path_factory):
    """The file, and the password of a reader in it."""
    client, path = central.client, tmp_path_factory.mktemp("backup") / "backup.tar"
    for version in ("v1", "v2"):
        client.import_version(towns[version], GRAPH, version)
        client.activate(GRAPH, version)
    client.create_view("main", GRAPH, where="frc = 0")
    client.retain(GRAPH, 5)
    password = client.add_user("analyst", "reader")
    result = central.cli("backup", path)
    assert result.returncode == 0, result.stderr
    return path, password


def everything(client):
    versions = [(name, each) for name in client.graphs() for each in client.versions(name)]
    contents = [(client.segments(n, v.version), client.report(n, v.version)) for n, v in versions]
    return versions, contents, client.views(GRAPH), client.fleet(GRAPH), client.retention(GRAPH)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_new_central_takes_over_everything(central, backup, site, towns, backend):
    path, password = backup
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with options_for(backend) as options:
        new = site.server("central", "new", **options)
        if ("database_url" in central.options) == bool(options):  # half of them before the start
            settings = {name.upper(): value for name, value in options.items()}
            assert graphium("restore", path, "--data", new.data, **settings).returncode == 0
            new.start()
        else:
            new.start().client.restore(path)

        assert everything(Client(new.url, "analyst", password)) == everything(central.client)
        assert [e.action for e in new.client.audit(GRAPH)] == [
            e.action for e in central.client.audit(GRAPH)
        ]
        assert new.client.rollback(GRAPH) == "v1"
        assert new.client.import_version(towns["v3"], GRAPH, "v3").id == 3
        with pytest.raises(errors.Conflict, match="versions of its own"):
            new.client.restore(path)
        new.stop()


@pytest.mark.parametrize("central", ["sqlite"], indirect=True)
def test_a_damaged_backup_restores_nothing(backup, tmp_path):
    whole = backup[0].read_bytes()
    with tarfile.open(backup[0]) as archive:
        last = archive.getmembers()[-1]
    flipped = bytearray(whole)
    flipped[last.offset_data + 9] ^= 1
    damages = {
        "is damaged": flipped,
        "not a whole": whole[: last.offset_data + 9],
        "cut short": whole[: last.offset],
        "Graphium backup": b"some other file",
    }
    for cause, content in damages.items():
        (tmp_path / "bad.tar").write_bytes(content)
        result = graphium("restore", tmp_path / "bad.tar", "--data", tmp_path / "data")
        assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
        assert not list(tmp_path.glob("data/files/*"))
