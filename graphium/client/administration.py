"""A server's accounts, audit trail and backups."""

from collections.abc import Sequence
from pathlib import Path

from graphium.client.connection import Calls, path
from graphium.models.accounts import Account, Role, new_password
from graphium.models.api import AuditEntry
from graphium.models.base import check_name
from graphium.models.tokens import IssuedToken, Token
from graphium.net.downloads import local_files
from graphium.util.atomic import replacing
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent
from graphium.util.times import parse_time


class Administration(Calls):
    def users(self) -> list[Account]:
        return self._http.get(list[Account], "accounts")

    def add_user(
        self,
        name: str,
        role: Role | str,
        *,
        graphs: Sequence[str] | None = None,
        layers: Sequence[str] | None = None,
        password: str | None = None,
        replace: bool = False,
    ) -> str:
        """Create an account and return its password, which is random unless given."""
        password = new_password() if password is None else password
        account = {"name": check_name(name), "role": role, "graphs": graphs, "password": password}
        account |= {} if layers is None else {"layers": layers}
        self._http.send("POST", "accounts", account, replace=replace)
        return password

    def remove_user(self, name: str) -> None:
        self._http.send("DELETE", path("accounts/{}", name))

    def tokens(self, account: str | None = None) -> list[Token]:
        return self._http.get(list[Token], "tokens", account=account)

    def add_token(self, account: str, name: str, expires: str | int | None = None) -> IssuedToken:
        """Add a token, whose `secret` is told only now. `expires` is a time, or its last day."""
        end = parse_time(expires, end_of_day=True) if isinstance(expires, str) else expires
        body = {"name": check_name(name), "expires": end}
        reply = self._http.send("POST", path("accounts/{}/tokens", account), body)
        return self._http.parse(IssuedToken, reply)

    def remove_token(self, account: str, name: str) -> None:
        self._http.send("DELETE", path("accounts/{}/tokens/{}", account, name))

    def audit(
        self, graph: str | None = None, limit: int = 100, before: int | None = None
    ) -> list[AuditEntry]:
        """Return who did what and when, newest first. `before` is the id of an entry."""
        return self._http.get(list[AuditEntry], "audit", graph=graph, limit=limit, before=before)

    def backup(self, target: Location, progress: Progress = silent) -> None:
        """Save all that a central holds in one file, which is verified before it takes its name."""
        from graphium.catalog.backup import verify

        with replacing(Path(target)) as draft:
            draft.touch(mode=0o600)  # it holds the hashes of passwords
            self._http.download("POST", "backup", draft, progress)
            progress("verifying", None)
            verify(draft)

    def restore(self, backup: Location, progress: Progress = silent) -> None:
        """Fill a running central that has no versions from a backup."""
        with local_files([backup], progress) as files:
            self._http.upload("restore", files, {}, progress)
