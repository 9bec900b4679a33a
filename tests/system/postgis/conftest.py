import psycopg
import pytest

from tests.support.backends import database
from tests.support.needs import lacking
from tests.system.postgis.rig import Rig


@pytest.fixture(scope="session")
def postgis():
    """The URL of a database with pgRouting. Tests keep apart by the `graph` fixture's name."""
    with database() as url:
        with psycopg.connect(url) as connection:
            try:
                connection.execute("CREATE EXTENSION pgrouting CASCADE")
            except psycopg.errors.FeatureNotSupported:
                lacking("PostGIS and pgRouting on the PostgreSQL server")
        yield url


@pytest.fixture
def rig(postgis, graph, tmp_path):
    rig = Rig(postgis, graph, tmp_path)
    yield rig
    rig.reader.close()
