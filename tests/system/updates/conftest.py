import pytest

from tests.system.updates.mirror import serving


@pytest.fixture
def mirror(tmp_path):
    with serving(tmp_path / "mirror") as mirror:
        yield mirror
