"""All commands, in the order of the help."""

from graphium.cli import (
    administration,
    attachments,
    changes,
    checks,
    components,
    convert,
    cutoff,
    demo,
    graphs,
    history,
    layers,
    match,
    mine,
    query,
    rollouts,
    route,
    search,
    status,
    subscriptions,
    tokens,
    updates,
    users,
    versions,
    views,
    watch,
)
from graphium.cli.root import root_command

app = root_command()
for module in (demo, convert, versions, changes, rollouts, status, route, subscriptions):
    app.add_typer(module.commands)
for module in (administration, search, match, checks, history, components, cutoff):
    app.add_typer(module.commands)
for module in (query, updates, watch):
    app.add_typer(module.commands)
app.add_typer(graphs.commands, name="graph", rich_help_panel="Versions")
app.add_typer(views.commands, name="view", rich_help_panel="Versions")
app.add_typer(attachments.commands, name="attachment", rich_help_panel="Versions")
app.add_typer(mine.commands, name="mine", rich_help_panel="Analysis")
app.add_typer(layers.commands, name="layer", rich_help_panel="Your data")
app.add_typer(rollouts.group_commands, name="group", rich_help_panel="Rollouts")
app.add_typer(users.commands, name="user", rich_help_panel="Administration")
app.add_typer(tokens.commands, name="token", rich_help_panel="Administration")
