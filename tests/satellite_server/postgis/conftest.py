import pytest

from tests.support.postgis import Rig


@pytest.fixture
def rig(postgis, graph, tmp_path):
    rig = Rig(postgis, graph, tmp_path)
    yield rig
    rig.reader.close()
