"""Keeping a PostGIS database on a subscription's current version, ready for pgRouting."""

from graphium.util.extras import needing

with needing("postgresql", "PostGIS"):
    import psycopg  # noqa: F401
