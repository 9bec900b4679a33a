"""The command that shows how a central or a satellite is."""

from contextlib import suppress
from textwrap import indent
from typing import Annotated

from typer import Option, Typer

from graphium.cli.fleet_display import consumers_table, members_table
from graphium.cli.options import AnyGraph, Json
from graphium.cli.output import out, print_json, say, show_table, table, when
from graphium.client import Client
from graphium.errors import Conflict, NotFound
from graphium.fleet.requests import DIVERGED
from graphium.fleet.status import FleetStatus, MemberStatus
from graphium.models.api import ServerStatus
from graphium.models.updates import UpdateRun
from graphium.models.versions import Metadata, State

commands = Typer()

_HELD_BACK = "They keep serving, but are not sent the records and versions that they would misread."
_LOST_RECORDS = (
    "Satellites hold layer records that the central has lost. "
    "The repair recovers them, unless you add --drop-lost-records."
)


@commands.command(rich_help_panel="Rollouts")
def status(
    graph: AnyGraph = None,
    output: Annotated[
        bool, Option("--output", help="Show what hooks printed also where they succeeded.")
    ] = False,
    json: Json = False,
) -> None:
    """Show a server's graphs, or one graph's versions, groups and members."""
    with Client() as client:
        server = client.status()
        if graph is None:
            return _show_server(client, server, json)
        versions = client.versions(graph)
        try:
            fleet = client.fleet(graph) if server.role == "central" else None
        except Conflict:  # it is a view, whose members are shown with its graph
            fleet = None
    if json:
        details = fleet.model_dump(exclude_none=True) if fleet else {}
        return print_json({"versions": versions} | details)
    current = {each.graph: each.version_currently_active for each in server.graph_statuses}
    show_versions(versions, current.get(graph))
    return show_fleet(fleet, output) if fleet else None


def show_versions(versions: list[Metadata], current: str | None) -> None:
    rows = [
        [
            each.version + (" (current)" if each.version == current else ""),
            each.state,
            each.segments_count,
            when(each.storage_timestamp),
        ]
        for each in versions
        if each.state is not State.DELETED
    ]
    show_table(["Version", "State", "Segments>", "Imported"], rows, "No versions.")


def show_fleet(fleet: FleetStatus, output: bool = False) -> None:
    if fleet.groups:
        rows = [
            [g.name, g.current, g.previous, len(g.members), g.lease and f"{g.lease:g} s"]
            for g in fleet.groups
        ]
        out.print("", table(["Group", "Current", "Previous", "Members>", "Lease"], rows))
    if any(group.members for group in fleet.groups):
        out.print("", members_table(fleet))
    members = [member for group in fleet.groups for member in group.members]
    if any(member.consumers for member in members):
        out.print("", consumers_table(fleet))
    for member in members:
        _show_output(member, output)
    if outdated := sorted({member.name for member in members if member.needs_upgrade}):
        say(f"\nNeeds an upgrade: {', '.join(outdated)}. {_HELD_BACK}", "yellow")
    for satellite in fleet.turned_away:
        say(f"\nNeeds an upgrade: {satellite}. It cannot join until then.", "yellow")
    for group in fleet.groups:
        if group.holds_back:
            say(
                f"\nGroup {group.name} has no members, and keeps the central from following to "
                f"{group.holds_back}. Run: graphium activate {fleet.graph} {group.holds_back}\n"
                f"If the group is of no use: graphium group delete {fleet.graph} {group.name}",
                "yellow",
            )
    _show_updates(fleet)
    if fleet.lost_records:
        say(f"\n{_LOST_RECORDS}", "red")
    if running := fleet.activation:
        say(f"\nThe {running.kind} to {running.version} is in {running.phase}.", "yellow")
        voters = (
            m for group in fleet.groups if group.name in running.groups for m in group.members
        )
        if awaited := [member.name for member in voters if not member.voted]:
            say(f"It waits for {', '.join(awaited)}.", "yellow")
            say(f"To go on without a member: graphium evict {fleet.graph} NAME")
    elif fleet.diverged:
        say(f"\nDiverged: {DIVERGED}.", "red")
    elif fleet.outcome and fleet.outcome.refusal:
        last = fleet.outcome.activation
        say(f"\nThe last {last.kind}, to {last.version}, stopped: {fleet.outcome.refusal}", "red")


def _show_updates(fleet: FleetStatus) -> None:
    if fleet.updates or fleet.held_back:
        say()
    if updates := fleet.updates:
        say(f"Last successful update: {_told(updates.last_success)}")
        say(
            f"Last failed update: {_told(updates.last_failure)}", "red" if updates.failing else None
        )
        if updates.unfinished_since:
            start = when(updates.unfinished_since)
            say(f"An update began at {start}. It is still running, or was killed.", "yellow")
    for each in fleet.held_back:
        say(f"The checks hold back {each.version}, since {when(each.time)}:", "red")
        say(indent("\n".join(each.failures), "  "))


def _told(run: UpdateRun | None) -> str:
    if run is None:
        return "none"
    return ": ".join(filter(None, [when(run.time), run.version, run.message.partition(":\n")[0]]))


def _warn_of_updates(client: Client) -> None:
    for graph in client.graphs():
        with suppress(Conflict, NotFound):  # a view has no updates, and a graph may just have gone
            fleet = client.fleet(graph)
            if fleet.updates and fleet.updates.failing:
                say(
                    f"The last update of {graph} failed: {_told(fleet.updates.last_failure)}", "red"
                )
            if versions := ", ".join(each.version for each in fleet.held_back):
                say(f"The checks hold back {versions} of {graph}.", "red")


def _show_output(member: MemberStatus, always: bool) -> None:
    for consumer in member.consumers:
        for each in consumer.output:
            if always or each.failed:
                say(f"\n{member.name}, {each.step} of {each.version}:", "bold")
                say(indent(each.text, "  "))


def _show_server(client: Client, server: ServerStatus, json: bool) -> None:
    subscriptions = client.subscriptions() if server.role == "satellite" else None
    if json:
        details = {"subscriptions": subscriptions} if subscriptions else {}
        return print_json(server.model_dump() | details)
    say(f"{server.server_name}, a {server.role} at {client.url}", "bold")
    if subscriptions is not None:
        rows = [
            [s.view_name, s.current, s.url, s.subscription_group_name, s.problem]
            for s in subscriptions
        ]
        headers = ["Graph", "Current", "Central", "Group", "Problem"]
        return show_table(headers, rows, "No subscriptions.")
    rows = [
        [
            each.graph,
            each.version_currently_active,
            each.version_last_imported,
            each.original_graph if each.original_graph != each.graph else None,
        ]
        for each in server.graph_statuses
    ]
    show_table(["Graph", "Current", "Newest", "View of"], rows, "No versions yet.")
    _warn_of_updates(client)
    return say(f"Imports running: {server.running_imports}") if server.running_imports else None
