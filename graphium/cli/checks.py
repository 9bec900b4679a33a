"""Commands for the checks before publishing."""

import sys
from typing import Annotated

from rich.text import Text
from typer import Argument, Typer

from graphium.checks.settings import CheckSettings, Thresholds
from graphium.checks.verdicts import Assessment, Check, Outcome
from graphium.cli.changes import show_summary
from graphium.cli.options import Graph, Json, Points, Traveller, Version
from graphium.cli.output import many, out, print_json, progress_bar, say, show_table, table
from graphium.client import Client
from graphium.errors import InvalidInput
from graphium.models.suspects import Suspect
from graphium.routing.request import Mode, parse_point

commands = Typer()
setting_commands = Typer(
    help="Set a graph's thresholds and reference routes.", no_args_is_help=True
)
commands.add_typer(setting_commands, name="checks", rich_help_panel="Rollouts")

_STYLES = {Outcome.PASSED: "green", Outcome.FAILED: "bold red", Outcome.SKIPPED: "dim"}


@commands.command(rich_help_panel="Rollouts")
def check(graph: Graph, version: Version, json: Json = False) -> None:
    """Compare a version with the current one. If a check fails, the exit status is 1."""
    with Client() as client, progress_bar() as progress:
        progress("checking", None)
        assessment = client.check(graph, version)
    (print_json if json else show_assessment)(assessment)
    if assessment.failures:
        sys.exit(f"{graph}@{assessment.version} fails its checks.")


@setting_commands.command()
def show(graph: Graph, json: Json = False) -> None:
    """Show the thresholds and the reference routes."""
    with Client() as client:
        settings = client.check_settings(graph)
    return print(settings.model_dump_json(indent=2)) if json else _show_settings(settings)


@setting_commands.command("set")
def set_threshold(
    graph: Graph,
    check: Annotated[Check, Argument(case_sensitive=False)],
    percent: Annotated[str, Argument(metavar="PERCENT|off|default")],
) -> None:
    """Set the most that passes a check, or turn the check off."""
    words = {"off": None, "default": getattr(Thresholds(), check.field)}
    try:
        value = words[percent.lower()] if percent.lower() in words else float(percent.rstrip("%"))
    except ValueError:
        raise InvalidInput("give a percentage such as 2.5, or off, or default") from None
    with Client() as client:
        client.set_thresholds(graph, **{check.field: value})
        _show_settings(client.check_settings(graph))


# A negative longitude looks like an option, and has to pass as an argument.
@setting_commands.command(context_settings={"ignore_unknown_options": True})
def add_route(graph: Graph, name: str, points: Points, mode: Traveller = Mode.CAR) -> None:
    """Name a trip that must stay possible, and about as short."""
    with Client() as client:
        client.add_reference_route(graph, name, map(parse_point, points), mode)
        _show_settings(client.check_settings(graph))


@setting_commands.command()
def remove_route(graph: Graph, name: str) -> None:
    """Forget a reference route."""
    with Client() as client:
        client.remove_reference_route(graph, name)
    say(f"Removed the reference route {name}.")


def show_assessment(assessment: Assessment) -> None:
    if assessment.changes:
        say(f"Changes from {assessment.against} to {assessment.version}", "bold")
        show_summary(assessment.changes)
        say()
    if all(verdict.outcome is Outcome.SKIPPED for verdict in assessment.verdicts):
        say(f"The checks are skipped: {assessment.verdicts[0].message}.")
    else:
        show_verdicts(assessment)
    if (new := assessment.new_suspects) and new.total:
        say(f"\n{many(new.total, 'new place')} may be mapped wrongly, which fails no check", "bold")
        show_suspects(new.listed, new.total, "which `graphium mine suspects` lists with the old")
    if assessment.forced:
        say(f"\n{assessment.version} was published by force: {assessment.forced}", "bold red")


def show_suspects(shown: list[Suspect], total: int, hint: str) -> None:
    """A link gets a line of its own, since a table would break it."""
    for each in shown:
        ways = f" (ways {', '.join(map(str, each.way_ids))})" if each.way_ids else ""
        say(f"  {each}{ways}\n    {each.url}")
    if total > len(shown):
        say(f"And {total - len(shown):,} more, {hint}.")


def show_verdicts(assessment: Assessment) -> None:
    rows = [
        [
            verdict.title,
            Text(verdict.outcome, style=_STYLES[verdict.outcome]),
            _percent(verdict.value),
            _percent(verdict.threshold),
            verdict.message,
        ]
        for verdict in assessment.verdicts
    ]
    out.print(table(["Check", "Verdict", "Value>", "Limit>", ""], rows))
    for verdict in (each for each in assessment.failures if each.places):
        say(f"\nWhere to look for {verdict.title}, on {assessment.against}", "bold")
        for place in verdict.places:
            say(f"  {place}")


def _show_settings(settings: CheckSettings) -> None:
    limits = [[each, _percent(getattr(settings.thresholds, each.field)) or "off"] for each in Check]
    out.print(table(["Check", "Limit>"], limits))
    routes = [
        [route.name, route.mode, " ".join(f"{lon},{lat}" for lon, lat in route.points)]
        for route in settings.routes
    ]
    say()
    show_table(["Route", "Mode", "Points"], routes, "No reference routes.")


def _percent(value: float | None) -> str:
    if value is None:
        return ""
    return "<0.01%" if 0 < value < 0.01 else f"{value:g}%"
