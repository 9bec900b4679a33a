"""Commands for tokens, on a server or in an accounts file."""

import re
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from graphium.catalog.accounts_file import read_accounts, write_accounts
from graphium.cli.options import Json
from graphium.cli.output import print_json, say, show_table, warn, when
from graphium.cli.users import File
from graphium.client import Client
from graphium.errors import NotFound
from graphium.models.accounts import StoredAccount
from graphium.models.base import check_name
from graphium.models.tokens import NewToken, Token, issue
from graphium.util.times import parse_duration, parse_time

commands = Typer(
    help="Add, list and remove tokens, which stand in for passwords.", no_args_is_help=True
)

_Account = Annotated[str, Argument(metavar="ACCOUNT")]
_Name = Annotated[str, Argument(metavar="NAME", help="What you call the token.")]
_DURATION = re.compile(r"([\d.]+ *[a-z]{1,2} *)+")


@commands.command()
def add(
    account: _Account,
    name: _Name,
    expires: Annotated[
        str | None, Option(metavar="WHEN", help="A time, a last day in UTC, or a span such as 90d.")
    ] = None,
    file: File = None,
) -> None:
    """Add a token to an account, and print its secret once."""
    end = None if expires is None else _end_of(expires)
    if file:
        stored, token = issue(account, NewToken(name=check_name(name), expires=end))
        _save(file, _account_in(file, account).with_token(stored))
    else:
        with Client() as client:
            token = client.add_token(account, name, expires=end)
    until = f", until {when(end)}" if end else ""
    warn(f"Added the token {name} to {account}{until}. It is shown only now:")
    print(token.secret)


@commands.command("list")
def list_(
    account: Annotated[str | None, Argument(metavar="[ACCOUNT]")] = None,
    file: File = None,
    json: Json = False,
) -> None:
    """List the tokens of one account, or of all."""
    if file:
        accounts = [_account_in(file, account)] if account else read_accounts(file).values()
        tokens = [token for each in accounts for token in each.public_tokens()]
    else:
        with Client() as client:
            tokens = client.tokens(account)
    if json:
        return print_json(tokens)
    rows = [[each.account, each.name, when(each.created), _expiry(each)] for each in tokens]
    return show_table(["Account", "Token", "Created", "Expires"], rows, "There are no tokens.")


@commands.command()
def remove(account: _Account, name: _Name, file: File = None) -> None:
    """Revoke a token."""
    if file:
        _save(file, _account_in(file, account).without_token(name))
    else:
        with Client() as client:
            client.remove_token(account, name)
    say(f"Removed the token {name} of {account}.")


def _end_of(text: str) -> int:
    if _DURATION.fullmatch(text := text.strip().lower()):
        return int(time.time() * 1000) + parse_duration(text)
    return max(0, parse_time(text.upper(), end_of_day=True))


def _expiry(token: Token) -> str:
    return (when(token.expires) or "never") + " (expired)" * token.has_expired


def _account_in(file: Path, name: str) -> StoredAccount:
    if account := read_accounts(file).get(name):
        return account
    raise NotFound(f"there is no account {name}")


def _save(file: Path, account: StoredAccount) -> None:
    write_accounts(file, read_accounts(file) | {account.name: account})
