"""Here each server is a process of its own."""

import pytest

from tests.support.servers import Site


@pytest.fixture(scope="module")
def site_class():
    return Site
