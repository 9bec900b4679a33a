"""Commands that move a fleet from one version to another."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from graphium.cli.fleet_display import watching
from graphium.cli.options import Graph, Group, Json, Version
from graphium.cli.output import err, print_json, say, warn
from graphium.client import Client, Watch

commands = Typer()
group_commands = Typer(help="Create and delete groups, and set their leases.", no_args_is_help=True)
_PANEL = "Rollouts"
_ENGINE_LAGS = 3

Force = Annotated[bool, Option("--force", help="Go on although a check fails. It is audited.")]


@commands.command(rich_help_panel=_PANEL)
def publish(
    graph: Graph, version: Version, group: Group = None, force: Force = False, json: Json = False
) -> None:
    """Copy a version to the satellites. They go on serving the current one."""
    with Client() as client:
        with _rollout(graph) as watch:
            client.publish(graph, version, group, force=force, watch=watch)
        _conclude(client, graph, group, json, f"{graph}@{version} is held by")


@commands.command(rich_help_panel=_PANEL)
def activate(
    graph: Graph,
    version: Version,
    group: Group = None,
    force: Force = False,
    drop_lost_records: Annotated[
        bool,
        Option(
            "--drop-lost-records", help="In a repair, give up records that the central has lost."
        ),
    ] = False,
    json: Json = False,
) -> None:
    """Make a version current on all satellites at the same instant, or on none."""
    with Client() as client:
        with _rollout(graph) as watch:
            client.activate(
                graph, version, group, force=force, drop_lost_records=drop_lost_records, watch=watch
            )
            lags = client.await_consumers(graph, group, watch=watch)
        _conclude(client, graph, group, json, f"{graph}@{version} is current on")
    exit_if_lagging(lags)


@commands.command(rich_help_panel=_PANEL)
def rollback(
    graph: Graph,
    to: Annotated[
        str | None, Option(metavar="VERSION", help="Refuse to go to any other version.")
    ] = None,
    group: Group = None,
    json: Json = False,
) -> None:
    """Return to the version that was current before."""
    with Client() as client:
        with _rollout(graph) as watch:
            version = client.rollback(graph, group, to=to, watch=watch)
            lags = client.await_consumers(graph, group, watch=watch)
        _conclude(client, graph, group, json, f"{graph}@{version} is current again on")
    exit_if_lagging(lags)


@commands.command(rich_help_panel=_PANEL)
def cancel(graph: Graph) -> None:
    """Stop the running activation. Every group keeps its version."""
    with Client() as client:
        client.cancel(graph)
    say("Cancelled.")


@commands.command(rich_help_panel=_PANEL)
def evict(graph: Graph, member: Annotated[str, Argument(help="Its name or id.")]) -> None:
    """Stop waiting for a member. If it is alive, it joins again by itself."""
    with Client() as client:
        evicted = client.evict(graph, member)
    say(f"Evicted {evicted.name} (member {evicted.id[:8]}).")


@group_commands.command("set")
def set_group(
    graph: Graph,
    group: str,
    lease: Annotated[
        float | None,
        Option(metavar="SECONDS", help="How long a member serves without the central."),
    ] = None,
) -> None:
    """Create a group, or set the lease of those who join it from now on."""
    with Client() as client:
        client.set_group(graph, group, lease)
    say(f"New members of {group} get " + (f"a lease of {lease:g} s." if lease else "no lease."))


@group_commands.command("delete")
def delete_group(graph: Graph, group: str) -> None:
    """Forget a group that has no members."""
    with Client() as client:
        client.delete_group(graph, group)
    say(f"Deleted group {group}.")


@contextmanager
def _rollout(graph: str) -> Iterator[Watch]:
    try:
        with watching() as watch:
            yield watch
    except KeyboardInterrupt:
        err.print(f"The central goes on. To stop an activation, run: graphium cancel {graph}")
        raise


def exit_if_lagging(lags: list[str]) -> None:
    """The version is current all the same, so a script must be able to tell this from a refusal."""
    for lag in lags:
        warn(f"Not switched yet: {lag}", style="red")
    if lags:
        raise Exit(_ENGINE_LAGS)


def _conclude(client: Client, graph: str, group: str | None, json: bool, start: str) -> None:
    fleet = client.fleet(graph)
    if json:
        return print_json(fleet)
    count = sum(len(each.members) for each in fleet.groups if group in (None, each.name))
    members = f"{count} member{'' if count == 1 else 's'}"
    who = f"{members} of group {group}" if group else f"the central and {members}"
    return say(f"{start} {who}.")
