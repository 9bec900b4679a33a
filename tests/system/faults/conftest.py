from contextlib import closing

import pytest

from tests.support.rig import Rig


@pytest.fixture(scope="module")
def shared_rig(shared_site, towns):
    """A file may define another."""
    with closing(Rig(shared_site, towns)) as rig:
        yield rig.add("north", "south")


@pytest.fixture
def rig(shared_rig):
    shared_rig.reset()
    return shared_rig


@pytest.fixture
def north(rig):
    return rig.satellites[0]


@pytest.fixture
def south(rig):
    return rig.satellites[1]
