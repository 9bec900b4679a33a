"""A graph's two schemas: the views that users read, and the store behind them.

The public views are never dropped, so grants and users' own views on them last. Each reads the view
`gate` first, and then the store's view of a table, which a switch replaces. A switch also takes
`gate` first. So it waits for a single lock, and cannot deadlock with a reader.
"""

import hashlib

from psycopg.sql import SQL, Composable, Composed, Identifier

from graphium.graph.schema import Access
from graphium.layers.fields import ROUTING_FIELDS
from graphium.layers.scopes import MODES, STORED_NAME, Scope
from graphium.models.layers import CLOSURES
from graphium.routing.request import Mode
from satellite_server.consumers.postgis.junctions import BITS
from satellite_server.consumers.postgis.tables import NO_WAY, ROAD_COLUMNS, TABLES, Table

_PREFIX = "graphium"
_MAX_IDENTIFIER_LENGTH = 63
_NOTHING = "none"
"""The key of the empty tables that the views show before the first switch."""
_EDITION = "Graphium's tables, with views of edition 2"
"""The store's comment. Views that were made with another one are replaced."""

_STORE = """
CREATE SCHEMA {public};
CREATE SCHEMA {store};
CREATE TABLE {store}.writer AS SELECT {satellite}::text AS satellite, {since}::bigint AS since;
CREATE TABLE {store}.staged (key text PRIMARY KEY, version text, marks jsonb DEFAULT '{{}}');
"""
_SHARED_VIEWS = """
CREATE VIEW {public}.current AS SELECT version FROM {store}.gate;
CREATE VIEW {public}.segments AS SELECT {road}, version FROM {store}.gate, {store}.segments;

CREATE FUNCTION {public}.vertex(mode text, lon float8, lat float8) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT AS $body$
DECLARE
    found bigint;
BEGIN
    EXECUTE format($query$
        SELECT CASE WHEN ST_LineLocatePoint(geom, $1) <= 0.5 THEN source ELSE target END
        FROM (SELECT source, target, geom FROM %I.%I ORDER BY geom <-> $1 LIMIT 16) AS near
        ORDER BY ST_Distance(geom::geography, $1::geography) LIMIT 1
    $query$, {public_name}, 'edges_' || mode)
    INTO found USING ST_SetSRID(ST_MakePoint(lon, lat), 4326);
    RETURN found;
END $body$;
"""
# A closure's or speed's scope is the text MODES@HOURS. The times of `hours` are begins and ends in
# turn, so it holds after an odd number of them.
_CLOSURES = """
SELECT pg_advisory_xact_lock(hashtext('graphium'));
CREATE TABLE IF NOT EXISTS {store}.hours (
    key text, since bigint, hours text, segment_ids bigint[], times float8[]
);
CREATE OR REPLACE VIEW {store}.records AS SELECT layers.*,
    string_to_array(nullif(split_part(scope, '@', 1), ''), ',') AS modes,
    nullif(split_part(scope, '@', 2), '') AS hours
FROM {store}.layers, LATERAL (
    SELECT CASE WHEN layer = ANY({routed}) THEN fields ->> {scope} END AS scope
) AS stored;
CREATE OR REPLACE VIEW {store}.closed AS WITH in_period AS NOT MATERIALIZED (
    SELECT * FROM {store}.records WHERE layer = {closures}
    AND coalesce((fields -> 'validFrom')::float8 <= date_part('epoch', now()) * 1000, true)
    AND coalesce((fields -> 'validTo')::float8 > date_part('epoch', now()) * 1000, true)
)
SELECT * FROM in_period WHERE hours IS NULL
UNION ALL
SELECT in_period.* FROM in_period JOIN (
    SELECT hours, unnest(segment_ids) AS segment_id FROM {store}.gate JOIN {store}.hours USING (key)
    WHERE width_bucket(date_part('epoch', now()) * 1000, times) % 2 = 1
) AS in_hours USING (hours, segment_id);
"""
_LAYERS = """
CREATE OR REPLACE VIEW {public}.layers AS SELECT
    layer, segment_id, direction_tow, start_share, end_share, to_segment_id, to_tow, node_id,
    written,
    CASE WHEN modes IS NULL AND hours IS NULL THEN fields
        ELSE fields - {scope}
            || jsonb_strip_nulls(jsonb_build_object('modes', modes, 'hours', hours))
    END AS fields,
    version
FROM {store}.gate, {store}.records;
COMMENT ON SCHEMA {store} IS {edition};
"""
_EDGES = """
CREATE OR REPLACE VIEW {public}.{edges} AS
SELECT id, {source} AS source, {target} AS target,
    CASE WHEN shut.tow THEN {no_way} ELSE {cost} END AS cost,
    CASE WHEN shut.bkw THEN {no_way} ELSE {reverse_cost} END AS reverse_cost,
    CASE WHEN shut.tow OR {cost} < 0 THEN {no_way} ELSE length END AS cost_m,
    CASE WHEN shut.bkw OR {reverse_cost} < 0 THEN {no_way} ELSE length END AS reverse_cost_m,
    name, street_type, geom, version
FROM {store}.gate, {store}.segments LEFT JOIN (
    SELECT segment_id AS id,
        bool_or(direction_tow IS NOT false) AS tow, bool_or(direction_tow IS NOT true) AS bkw
    FROM {store}.closed WHERE to_segment_id IS NULL AND coalesce(modes && {names}, true)
    GROUP BY segment_id
) AS shut USING (id)
WHERE {cost} >= 0 OR {reverse_cost} >= 0;
"""
_RESTRICTIONS = """
CREATE OR REPLACE VIEW {public}.{restrictions} AS
SELECT path, 'Infinity'::float8 AS cost, version FROM {store}.gate, (
    SELECT path FROM {store}.restrictions WHERE modes & {bit} <> 0
    UNION ALL
    SELECT ARRAY[segment_id, to_segment_id] FROM {store}.closed
    WHERE to_segment_id IS NOT NULL AND coalesce(modes && {names}, true)
) AS paths;
"""


class Schemas:
    """Writes the statements. Names reach them only as quoted identifiers and literals."""

    def __init__(self, graph: str) -> None:
        room = _MAX_IDENTIFIER_LENGTH - len(_PREFIX) - 1
        if len(graph) > room:
            graph = f"{graph[: room - 9]}~{hashlib.sha256(graph.encode()).hexdigest()[:8]}"
        self.public, self.store = f"{_PREFIX}_{graph}", f"{_PREFIX}:{graph}"

    def sql(self, template: str, **values: object) -> Composed:
        """Fill in {public}, {store} and other values. Those that are not SQL become literals."""
        schemas = {"public": Identifier(self.public), "store": Identifier(self.store)}
        return SQL(template).format(**schemas, **values)

    def table(self, table: Table, key: str) -> Identifier:
        return Identifier(self.store, f"{table.name}_{key}")

    def creation(self, satellite: str, since: int) -> Composed:
        road = SQL(", ").join(map(_road_column, ROAD_COLUMNS))
        return Composed(
            [
                self.sql(_STORE, satellite=satellite, since=since),
                self.new_tables(_NOTHING),
                self.switch(_NOTHING, None),
                self.sql(_SHARED_VIEWS, road=road, public_name=self.public),
                *self.layer_views(),
            ]
        )

    def layer_views(self) -> list[Composed]:
        """Make the views that read layers, or replace an older release's. Each step locks one."""
        values = {"scope": STORED_NAME, "closures": CLOSURES, "routed": list(ROUTING_FIELDS)}
        return [
            self.sql(_CLOSURES, **values),
            *(self._mode_view(view, mode) for mode in Mode for view in (_EDGES, _RESTRICTIONS)),
            self.sql(_LAYERS, **values, edition=_EDITION),
        ]

    def is_outdated(self) -> Composed:
        """Ask whether the last step of `layer_views` has yet to run."""
        query = """SELECT obj_description(oid, 'pg_namespace') IS DISTINCT FROM {edition}
            FROM pg_namespace WHERE nspname = {name}"""
        return self.sql(query, edition=_EDITION, name=self.store)

    def new_tables(self, key: str) -> Composed:
        return Composed(
            [
                SQL("CREATE TABLE {} ({});").format(self.table(table, key), _definitions(table))
                for table in TABLES
            ]
        )

    def indexes(self, table: Table, key: str) -> Composed:
        steps = [f"CREATE INDEX ON {{table}} {index};" for index in table.indexes]
        return self.sql("".join(steps), table=self.table(table, key)) + self.analysis(table, key)

    def analysis(self, table: Table, key: str) -> Composed:
        """Take the statistics that plans depend on most, and leave the rest to autovacuum."""
        columns = SQL(", ").join(map(Identifier, table.telling))
        return SQL("ANALYZE {} ({})").format(self.table(table, key), columns)

    def switch(self, key: str, version: str | None) -> Composed:
        gate = (
            "CREATE OR REPLACE VIEW {store}.gate AS SELECT {v}::text AS version, {k}::text AS key;"
        )
        view = "CREATE OR REPLACE VIEW {store}.{name} AS SELECT * FROM {table};"
        views = [self.sql(view, name=Identifier(t.name), table=self.table(t, key)) for t in TABLES]
        return Composed([self.sql(gate, v=version, k=key), *views])

    def removal(self, key: str) -> Composed:
        tables = SQL(", ").join(self.table(table, key) for table in TABLES)
        template = """
            DROP TABLE IF EXISTS {tables};
            DELETE FROM {store}.staged WHERE key = {key};
            DELETE FROM {store}.hours WHERE key = {key}"""
        return self.sql(template, tables=tables, key=key)

    def _mode_view(self, template: str, mode: Mode) -> Composed:
        views = {name: Identifier(f"{name}_{mode}") for name in ("edges", "restrictions")}
        names = "source", "target", "cost", "reverse_cost"
        columns = {name: Identifier(f"{mode}_{name}") for name in names}
        closing = [name for name in MODES if Scope((name,)).is_for(mode)]
        return self.sql(template, **views, **columns, bit=BITS[mode], no_way=NO_WAY, names=closing)


def _definitions(table: Table) -> Composed:
    return SQL(", ").join(
        SQL("{} {}").format(Identifier(name), SQL(kind)) for name, kind in table.columns.items()
    )


def _road_column(name: str) -> Composable:
    """A set of modes is stored as bits, and shown as an array of names."""
    column = Identifier(name)
    if not name.startswith("access_"):
        return column
    case = SQL("CASE WHEN {} & {} <> 0 THEN {} END")
    names = SQL(", ").join(case.format(column, each.value, each.name) for each in Access)
    return SQL("array_remove(ARRAY[{}], NULL) AS {}").format(names, column)
