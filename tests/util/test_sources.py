from graphium.util import sources


def test_a_digest_follows_the_modules_that_the_files_import_from(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "PACKAGE", tmp_path)
    kernel, kinds, other = (tmp_path / f"{name}.py" for name in ("kernel", "kinds", "other"))
    kernel.write_text("from graphium.kinds import MINOR\n")
    digests = []
    for changed in (kinds, other, kinds):
        changed.write_text(f"MINOR = {len(digests)}\n")
        digests.append(sources.source_digest([kernel]))
    assert digests[0] == digests[1] != digests[2]
