"""A fleet on the screen, at rest or during a rollout."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.live import Live
from rich.table import Table
from rich.text import Text

from graphium.cli.output import err, plain, table
from graphium.client import Watch
from graphium.fleet.messages import ConsumerStatus, Phase
from graphium.fleet.status import FleetStatus, GroupStatus, MemberStatus

_MAX_ROWS_LIVE = 20


def members_table(fleet: FleetStatus, limit: int | None = None) -> Table:
    """With a limit, those who are not finished come first."""
    rows = [
        [group.name, each.name, each.id[:8], each.view, _ago(each), _doing(fleet, group, each)]
        for group in fleet.groups
        for each in group.members
    ]
    if limit and len(rows) > limit:
        rows.sort(key=lambda row: getattr(row[-1], "style", "") == "green")
        rows[limit:] = [["", f"and {len(rows) - limit} more"]]
    return table(["Group", "Member", "Id", "Serves", "Contact", "State"], rows)


def consumers_table(fleet: FleetStatus) -> Table:
    rows = [
        [member.name, each.name, each.current, ", ".join(each.staged), _following(group, each)]
        for group in fleet.groups
        for member in group.members
        for each in member.consumers
    ]
    return table(["Member", "Consumer", "Current", "Staged", "State"], rows)


@contextmanager
def watching() -> Iterator[Watch]:
    """Show a moving table on a terminal, and elsewhere a line whenever a member's state changes."""
    shown: dict[str, str] = {}

    def log_changes(fleet: FleetStatus) -> None:
        for group in fleet.groups:
            for member in group.members:
                doing = _doing(fleet, group, member, exact=False).plain
                if shown.get(member.id) != doing:
                    shown[member.id] = doing
                    err.print(f"{member.name}: {doing}", soft_wrap=True)

    if not err.is_terminal:
        yield log_changes
        return
    with Live(console=err, transient=True) as live:
        yield lambda fleet: live.update(members_table(fleet, _MAX_ROWS_LIVE))


def _ago(member: MemberStatus) -> str:
    seconds = max(0, time.time() - member.last_contact / 1000)
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit} ago"
    return f"{seconds:.0f} s ago"


def _following(group: GroupStatus, consumer: ConsumerStatus) -> Text:
    if consumer.error:
        return Text(plain(consumer.error), "red")
    if consumer.behind:
        return Text(f"has yet to switch to {group.current}", "yellow")
    return Text("in step", "green")


def _doing(
    fleet: FleetStatus, group: GroupStatus, member: MemberStatus, exact: bool = True
) -> Text:
    errors = [f"{version}: {why}" for version, why in member.errors.items()]
    problems = [member.fault] if member.fault else errors
    problems += [f"{each.name}: {each.error}" for each in member.consumers if each.error]
    if member.silent or problems:
        return Text(plain("; ".join(["silent"] * member.silent + problems)), "red")
    if activity := member.activity:
        share = f" {activity.share:.0%}" if exact and activity.share else ""
        share += f" ({activity.seconds} s)" if exact and activity.seconds else ""
        return Text(plain(f"{activity.version}: {activity.step}{share}"), "yellow")
    activation = fleet.activation
    if activation and group.name in activation.groups:
        if not member.voted:
            awaited = f"its vote in {activation.phase} is awaited"
            return Text(f"{activation.version}: {awaited}", "yellow")
        done = "checked" if activation.phase is Phase.CHECK else "holding reads"
        return Text(f"{activation.version}: {done}", "green")
    if member.layer_error:
        return Text(plain(f"its layers are behind: {member.layer_error}"), "yellow")
    if lacking := [version for version in group.published if version not in member.ready]:
        return Text(f"lacks {', '.join(lacking)}", "yellow")
    if exact and not member.up_to_date:
        return Text("has yet to confirm the newest plan", "yellow")
    if any(each.behind or each.current != group.current for each in member.consumers):
        return Text(f"{group.current}: switching its consumers", "yellow")
    newest = group.published[-1] if group.published else None
    states = [f"on {group.current}" if group.current else "no current version"]
    states += [f"holds {newest}"] if newest and newest != group.current else []
    return Text(", ".join(states), "green")
