"""The routes that change a version's state or metadata, and delete it or its graph."""

import secrets
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import TypeAdapter, ValidationError
from pydantic.alias_generators import to_snake

from central_server.catalog import graph_deletion
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.checks.admission import Admission
from central_server.layers.recovery import recover
from central_server.routes.common import ACCEPTED, Wait, base_graph, change_base_graph, follow
from graphium.errors import Conflict, Forbidden, InvalidInput, Unprocessable
from graphium.fleet import recovery, requests
from graphium.formats.field_names import SEGMENT_TYPES
from graphium.models.accounts import Role
from graphium.models.api import Retention
from graphium.models.base import Name
from graphium.models.versions import Metadata, State, Time
from graphium.web.authorization import Caller, guarded
from graphium.web.routes.metadata import VERSION

_EDITABLE = ("description", "type", "validFrom", "validTo")
_TIME: TypeAdapter[int] = TypeAdapter(Time)


def version_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, "Graphs and versions")

    @router.put(
        "/metadata" + VERSION + "/state/{state}",
        response_model=dict[str, State],
        responses=ACCEPTED,
    )
    async def set_state(
        graph: str,
        version: str,
        state: str,
        request: Request,
        groupname: Annotated[Name | None, Query(description="Only this group")] = None,
        segmentscount: Annotated[int, Query(description="Refuse another count")] = 0,
        force: Annotated[bool, Query(description="Go on although a check fails")] = False,
        drop_lost_records: Annotated[
            bool,
            Query(alias="dropLostRecords", description="In a repair, do not recover lost records"),
        ] = False,
        wait: Wait = True,
    ) -> dict[str, State] | Response:
        """PUBLISH answers at once. ACTIVE answers when all members have switched, or with 502.

        Both answer 422 if the version is INITIAL and fails its checks.
        DELETED deletes the version unless it is in use.
        """
        if state.upper() not in State.__members__:
            raise InvalidInput("there is no such state; ask for PUBLISH, ACTIVE or DELETED")
        target, admission = State[state.upper()], Admission(central, request, force)
        may_repair = target is State.ACTIVE and groupname is None
        found = await base_graph(central, graph)
        if may_repair and found.fleet.recovery.lost and not drop_lost_records:
            await central.worker.wait(request, recover(central, graph, request.user.name))

        def work(tx: Transaction) -> tuple[str, str | None]:
            name = tx.graph.resolve(version)
            _require_count(tx.graph.versions[name], segmentscount)
            if may_repair and drop_lost_records and tx.fleet.recovery.lost:
                tx.apply(recovery.drop(tx.fleet))
                tx.record("drop lost records")
            return name, _move(tx, name, target, groupname, admission)

        attempt = partial(change_base_graph, central, graph, request.user, work)
        (name, job), changed = await admission.around(attempt)
        if job and (accepted := await follow(central, request, graph, job, wait)):
            return accepted
        if target is State.ACTIVE:  # for the group that was named, even before the central follows
            return {"state": State.ACTIVE}
        return {"state": changed.version(graph, name).metadata.state}

    @router.delete("/segments" + VERSION, response_model_exclude_none=True)
    async def delete_version(
        graph: str,
        version: str,
        caller: Caller,
        keep_metadata: Annotated[bool, Query(alias="keepMetadata")] = True,
    ) -> Metadata:
        """Delete a version unless it is in use. Metadata that is kept has the state DELETED."""

        def work(tx: Transaction) -> Metadata:
            name = tx.graph.resolve(version)
            if name in tx.graph.retained:
                tx.delete_version(name)
            if not keep_metadata:
                tx.hide_version(name)
            return tx.graph.versions[name]

        return (await change_base_graph(central, graph, caller, work))[0]

    @router.delete("/graphs/{graph}", status_code=204)
    async def delete_graph(graph: str, caller: Caller) -> None:
        """Delete a graph that has no members, with its versions, views, layers and settings."""
        await change_base_graph(central, graph, caller, graph_deletion.delete_graph)

    @router.put("/metadata" + VERSION + "/{field}/{value:path}")
    async def set_field(
        graph: str, version: str, field: str, value: str, caller: Caller
    ) -> dict[str, str | int]:
        """Set `description`, `type`, or `validFrom` or `validTo` in milliseconds since 1970."""
        try:
            parsed = _TIME.validate_python(value) if field in ("validFrom", "validTo") else value
        except ValidationError:
            raise InvalidInput(f"{field} must be whole milliseconds since 1970") from None
        await change_base_graph(central, graph, caller, lambda c: _edit(c, version, field, parsed))
        return {field: parsed}

    @router.delete("/metadata" + VERSION + "/{field}")
    async def clear_field(graph: str, version: str, field: str, caller: Caller) -> dict[str, None]:
        """Clear `description` or `validTo`, or make `type` waysegment again."""
        await change_base_graph(central, graph, caller, lambda c: _edit(c, version, field, None))
        return {field: None}

    @router.put("/graphs/{graph}/retention")
    async def set_retention(graph: str, retention: Retention, caller: Caller) -> Retention:
        """From now on, delete all but the newest versions and those that are needed."""

        def work(tx: Transaction) -> None:
            tx.graph = replace(tx.graph, keep=retention.keep)
            tx.record("set retention", detail=f"keep {retention.keep or 'all'}")

        await change_base_graph(central, graph, caller, work)
        return retention

    return router


def _move(
    tx: Transaction, version: str, target: State, group: str | None, admission: Admission
) -> str | None:
    """Return the id of the activation to wait for, if there is one."""
    deleted = version not in tx.graph.retained
    if target is State.DELETED:
        if group:
            raise InvalidInput("a version is deleted for all groups at once: leave out groupname")
        if not deleted:
            tx.delete_version(version)
    elif deleted:
        raise Conflict(f"version {version} is deleted, and no other state can follow that")
    elif target is State.PUBLISH:
        if tx.fleet.diverged:  # no member would hear of it
            raise Conflict(requests.DIVERGED)
        admission.apply(tx, version, requests.publish(tx.fleet, version, group))
        tx.record("publish", version, group and f"group {group}")
    elif target is State.ACTIVE:
        fleet = requests.activate(tx.fleet, version, group, secrets.token_hex(8), tx.now)
        admission.apply(tx, version, fleet)
        return tx.fleet.activation.id if tx.fleet.activation else None
    else:
        raise Conflict(f"{target} cannot be asked for: ask for PUBLISH, ACTIVE or DELETED")
    return None


def _require_count(metadata: Metadata, count: int) -> None:
    if count and count != (found := metadata.segments_count):
        raise Conflict(f"version {metadata.version} has {found} segments, not {count}")


def _edit(tx: Transaction, version: str, field: str, value: str | int | None) -> None:
    if field not in _EDITABLE:
        raise Forbidden(f"only these fields can be changed: {', '.join(_EDITABLE)}")
    name = tx.graph.resolve(version)
    if name not in tx.graph.retained:
        raise Conflict(f"version {name} is deleted")
    if field == "type" and (value := value or SEGMENT_TYPES[0]) not in SEGMENT_TYPES:
        raise Unprocessable(f"type must be one of {', '.join(SEGMENT_TYPES)}")
    before = tx.graph.versions[name]
    edited = before.replace(**{to_snake(field): value})
    if field == "validFrom" and value is None:
        raise Unprocessable("a version needs a validFrom")
    if edited.valid_to is not None and edited.valid_to <= edited.valid_from:
        raise Unprocessable("validTo must be later than validFrom")
    active = [each for each, state in tx.fleet.states.items() if state is State.ACTIVE]
    for other in map(tx.graph.versions.__getitem__, active if name in active else []):
        if _overlap(edited, other) and not _overlap(before, other):
            raise Unprocessable(f"the period would overlap that of version {other.version}")
    tx.save_version(edited)
    if name in tx.fleet.states:
        tx.apply(tx.fleet.replanned())
    tx.record("edit", name, f"{field} = {value}")


def _overlap(one: Metadata, other: Metadata) -> bool:
    return all(
        a.valid_to is None or b.valid_from < a.valid_to for a, b in [(one, other), (other, one)]
    )
