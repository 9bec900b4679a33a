"""Where a server finds accounts: in a file that a fleet can share, then in its own catalog."""

import logging
from collections.abc import Callable
from pathlib import Path

import sqlalchemy as sa

from graphium.catalog import audit, sessions
from graphium.catalog.accounts_file import read_accounts
from graphium.catalog.database import Catalog
from graphium.catalog.tables import accounts
from graphium.errors import Conflict, NotFound
from graphium.models.accounts import ADMIN, Account, Role, StoredAccount, new_password
from graphium.models.tokens import IssuedToken, NewToken, issue
from graphium.util.atomic import write_private

ADMIN_PASSWORD_FILE = "admin-password"

log = logging.getLogger(__name__)


class Accounts:
    def __init__(self, catalog: Catalog, file: Path | None) -> None:
        self._catalog = catalog
        self._file = file

    def find(self, name: str) -> StoredAccount | None:
        if shared := self._shared().get(name):
            return shared
        with self._catalog.read() as connection:
            return _find(connection, name)

    def of_session(self, secret: str) -> tuple[StoredAccount | None, str | None]:
        """Return a session's account and credential, as long as both still exist."""
        with self._catalog.read() as connection:
            session = sessions.find(connection, secret)
        account = self.find(session.account) if session else None
        if session and account and session.credential in account.credentials():
            return account, session.credential
        return None, None

    def all(self) -> list[StoredAccount]:
        with self._catalog.read() as connection:
            texts = connection.scalars(sa.select(accounts.c.account))
            own = {each.name: each for each in map(StoredAccount.model_validate_json, texts)}
        return [account for _, account in sorted((own | self._shared()).items())]

    def add(self, account: StoredAccount, replace: bool, by: str) -> None:
        self._require_own(account.name)
        if account.name == by and (account.role is not Role.OPERATOR or account.graphs is not None):
            raise Conflict("an account cannot take away its own rights")
        with self._catalog.exclusive() as connection:
            if _find(connection, account.name) and not replace:
                raise Conflict(f"the account {account.name} exists already")
            _put(connection, account, by)

    def remove(self, name: str, by: str) -> None:
        self._require_own(name)
        if name == by:
            raise Conflict("an account cannot remove itself")
        with self._catalog.exclusive() as connection:
            if not connection.execute(accounts.delete().where(accounts.c.name == name)).rowcount:
                raise NotFound(f"there is no account {name}")
            audit.record(connection, by, "remove account", detail=name)

    def add_token(self, name: str, new: NewToken, by: str) -> IssuedToken:
        stored, issued = issue(name, new)
        self._change(name, lambda account: account.with_token(stored), by, "add token", new.name)
        return issued

    def remove_token(self, name: str, token: str, by: str) -> None:
        self._change(name, lambda account: account.without_token(token), by, "remove token", token)

    def ensure_admin(self, password: str | None, data: Path) -> None:
        """Give `admin` the password from the settings or, at the first start, a random one."""
        if ADMIN in self._shared():
            return
        file = data / ADMIN_PASSWORD_FILE
        with self._catalog.exclusive() as connection:
            if password is None:
                if connection.scalar(sa.select(accounts.c.name).limit(1)):
                    return
                password = new_password()
                write_private(file, password + "\n")
                log.info("Created the account %s, whose password is in %s", ADMIN, file)
            elif (admin := _find(connection, ADMIN)) and admin.accepts(password):
                return
            else:
                file.unlink(missing_ok=True)
            operator = Account(name=ADMIN, role=Role.OPERATOR)
            _put(connection, StoredAccount.of(operator, password), audit.SERVER)

    def _change(
        self,
        name: str,
        changed: Callable[[StoredAccount], StoredAccount],
        by: str,
        action: str,
        detail: str,
    ) -> None:
        self._require_own(name)
        with self._catalog.exclusive() as connection:
            if (account := _find(connection, name)) is None:
                raise NotFound(f"there is no account {name}")
            row = accounts.update().where(accounts.c.name == name)
            connection.execute(row.values(account=changed(account).to_json()))
            audit.record(connection, by, action, detail=f"{name}: {detail}")

    def _shared(self) -> dict[str, StoredAccount]:
        return read_accounts(self._file) if self._file else {}

    def _require_own(self, name: str) -> None:
        if name in self._shared():
            raise Conflict(f"the account {name} comes from the accounts file: change it there")


def _find(connection: sa.Connection, name: str) -> StoredAccount | None:
    text = connection.scalar(sa.select(accounts.c.account).where(accounts.c.name == name))
    return StoredAccount.model_validate_json(text) if text else None


def _put(connection: sa.Connection, account: StoredAccount, by: str) -> None:
    account = account.in_place_of(_find(connection, account.name))
    connection.execute(accounts.delete().where(accounts.c.name == account.name))
    connection.execute(accounts.insert().values(name=account.name, account=account.to_json()))
    graphs = "all graphs" if account.graphs is None else ", ".join(account.graphs)
    detail = f"{account.name}: {account.role} of {graphs}"
    if account.layers is not None:
        detail += f", for the layers {', '.join(account.layers)}"
    audit.record(connection, by, "set account", detail=detail)
