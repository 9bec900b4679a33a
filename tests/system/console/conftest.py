import pytest

from tests.system.console.browser import chromium


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while it runs, this thread has an event loop that others trip over."""
    with chromium() as browser:
        yield browser
