"""Commands for accounts, on a server or in an accounts file."""

import getpass
import sys
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from graphium.catalog.accounts_file import read_accounts, write_accounts
from graphium.cli.options import Json, words
from graphium.cli.output import err, out, print_json, say, table
from graphium.client import Client
from graphium.errors import Conflict, InvalidInput, NotFound
from graphium.models.accounts import Account, Role, StoredAccount, new_password
from graphium.models.base import check_name

commands = Typer(help="Add, list and remove accounts.", no_args_is_help=True)

File = Annotated[Path | None, Option(help="Use this accounts file instead of a server.")]
PasswordStdin = Annotated[
    bool, Option("--password-stdin", help="Read the password from standard input.")
]


@commands.command()
def add(
    name: str,
    role: Annotated[Role, Option(case_sensitive=False)],
    graph: Annotated[list[str] | None, Option(help="Only this graph or view. Repeatable.")] = None,
    layer: Annotated[
        list[str] | None, Option(help="An editor may write only this layer. Repeatable.")
    ] = None,
    password_stdin: PasswordStdin = False,
    replace: Annotated[bool, Option("--replace", help="Set an existing account anew.")] = False,
    file: File = None,
) -> None:
    """Add an account, and print its new password once."""
    password = read_password() if password_stdin else new_password()
    graphs, layers = _names(graph), _names(layer)
    if layers and role is not Role.EDITOR:
        raise InvalidInput("--layer is for the role editor")
    if file:
        accounts = read_accounts(file) if file.exists() else {}
        if name in accounts and not replace:
            raise Conflict(f"the account {name} exists already")
        account = Account(name=check_name(name), role=role, graphs=graphs, layers=layers)
        stored = StoredAccount.of(account, password).in_place_of(accounts.get(name))
        write_accounts(file, accounts | {name: stored})
    else:
        with Client() as client:
            client.add_user(
                name, role, graphs=graphs, layers=layers, password=password, replace=replace
            )
    err.print(f"Added {name}." + ("" if password_stdin else " Its password is shown only now:"))
    if not password_stdin:
        print(password)


@commands.command("list")
def list_(file: File = None, json: Json = False) -> None:
    """List the accounts."""
    if file:
        accounts = [account.public() for account in read_accounts(file).values()]
    else:
        with Client() as client:
            accounts = client.users()
    if json:
        return print_json(accounts)
    rows = [[a.name, a.role, _listed(a.graphs), _written_by(a)] for a in accounts]
    return out.print(table(["Account", "Role", "Graphs", "Writes layers"], rows))


@commands.command()
def remove(name: str, file: File = None) -> None:
    """Remove an account."""
    if file:
        accounts = read_accounts(file)
        if accounts.pop(name, None) is None:
            raise NotFound(f"there is no account {name}")
        write_accounts(file, accounts)
    else:
        with Client() as client:
            client.remove_user(name)
    say(f"Removed {name}.")


def _names(options: list[str] | None) -> list[str] | None:
    return None if options is None else [check_name(each) for each in words(options) or [""]]


def _listed(granted: list[str] | None) -> str:
    return "all" if granted is None else ", ".join(granted)


def _written_by(account: Account) -> str:
    return _listed(account.layers) if account.role in (Role.EDITOR, Role.OPERATOR) else ""


def read_password() -> str:
    password = getpass.getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
    if not password:
        raise InvalidInput("the password is empty")
    return password
