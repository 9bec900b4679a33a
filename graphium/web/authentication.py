"""Finding the account behind a request, without hashing a password on every one."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from cachetools import LRUCache, TTLCache
from starlette.types import Scope

from graphium.catalog.accounts import Accounts
from graphium.catalog.sessions import Session
from graphium.errors import TooManyRequests, Unauthorized
from graphium.models.accounts import Account, Role, StoredAccount, new_password
from graphium.models.tokens import hash_of
from graphium.web.credentials import WRONG_PASSWORD, WRONG_TOKEN, Claim, Kind, claim_of

FAILURES_PER_ACCOUNT = 10
FAILURES_PER_ADDRESS = 100
"""How many different wrong logins one address may try before it has to pause."""
PAUSE_SECONDS = 60

_TRUSTED_SECONDS = 1
_HASHES_AT_ONCE = 2
_NO_ACCOUNT = "this needs an account: send its name and password by HTTP Basic"
_REFUSALS = {
    Kind.PASSWORD: WRONG_PASSWORD,
    Kind.TOKEN: WRONG_TOKEN,
    Kind.SESSION: "the session has ended: sign in again",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Verdict:
    account: StoredAccount | None
    """As it was when the claim was last checked."""
    credential: str | None
    """The one of the account's credentials that the claim proves, if any."""
    until: float


class Authenticator:
    def __init__(self, accounts: Accounts, anonymous_role: Role | None) -> None:
        self._accounts = accounts
        self.anonymous = Account(name="anonymous", role=anonymous_role) if anonymous_role else None
        self._accepted: LRUCache[Claim, _Verdict] = LRUCache(4096)
        self._refused: LRUCache[Claim, _Verdict] = LRUCache(1024)
        self._checks: dict[Claim, asyncio.Task[_Verdict]] = {}
        self._failures: TTLCache[tuple[str, ...], int] = TTLCache(100_000, PAUSE_SECONDS)
        self._hashing = asyncio.Semaphore(_HASHES_AT_ONCE)
        # malloc keeps scrypt's memory for each thread that has run it, so few threads may.
        self._threads = ThreadPoolExecutor(_HASHES_AT_ONCE)

    async def account(self, scope: Scope) -> Account:
        """A session that has ended counts as no account."""
        if claim := claim_of(dict(scope["headers"])):
            verdict = await self._verdict(claim, scope)
            if verdict.account and verdict.credential:
                return verdict.account
        if self.anonymous and (claim is None or claim.kind is Kind.SESSION):
            return self.anonymous
        raise Unauthorized(_REFUSALS[claim.kind] if claim else _NO_ACCOUNT)

    async def new_session(self, scope: Scope) -> Session:
        """Only a password or a token begins a session, so that none can prolong itself."""
        claim = claim_of(dict(scope["headers"]))
        if claim and claim.kind is not Kind.SESSION:
            verdict = await self._verdict(claim, scope)
            if verdict.credential:
                return Session(claim.account, verdict.credential)
        raise Unauthorized(_NO_ACCOUNT)

    async def _verdict(self, claim: Claim, scope: Scope) -> _Verdict:
        earlier = self._accepted.get(claim) or self._refused.get(claim)
        if earlier and earlier.credential and earlier.until >= time.monotonic():
            return earlier
        if claim not in self._checks:
            address = scope["client"][0] if scope["client"] else ""
            self._checks[claim] = asyncio.create_task(self._check(claim, address, earlier))
            self._checks[claim].add_done_callback(lambda _: self._checks.pop(claim))
        return await asyncio.shield(self._checks[claim])

    async def _check(self, claim: Claim, address: str, earlier: _Verdict | None) -> _Verdict:
        """Look the account up again, and hash a password only if it or its hash is new."""
        if claim.kind is Kind.SESSION:
            account, credential = await asyncio.to_thread(self._accounts.of_session, claim.secret)
        else:
            account = await asyncio.to_thread(self._accounts.find, claim.account)
            credential = await self._proven(claim, account, address, earlier)
        verdict = _Verdict(account, credential, time.monotonic() + _TRUSTED_SECONDS)
        self._accepted.pop(claim, None)
        self._refused.pop(claim, None)
        (self._accepted if credential else self._refused)[claim] = verdict
        return verdict

    async def _proven(
        self, claim: Claim, account: StoredAccount | None, address: str, earlier: _Verdict | None
    ) -> str | None:
        """A right token is never held up by others' failures, since it cannot be guessed."""
        if claim.kind is Kind.TOKEN:
            if account and (credential := hash_of(claim.secret)) in account.credentials():
                return credential
            if earlier is None or earlier.credential:
                self._require_not_throttled(claim, address)
                self._count_failure(claim, account, address)
            return None
        if earlier and _hash_of(earlier.account) == _hash_of(account):
            return earlier.credential
        self._require_not_throttled(claim, address)
        async with self._hashing:
            self._require_not_throttled(claim, address)
            hashing = self._threads.submit(_password_credential, account, claim.secret)
            if not (proven := await asyncio.wrap_future(hashing)):
                self._count_failure(claim, account, address)
            return proven

    def _require_not_throttled(self, claim: Claim, address: str) -> None:
        if any(self._failures.get(key, 0) >= most for key, most in _limits(claim, address).items()):
            raise TooManyRequests(f"too many failed logins: wait {PAUSE_SECONDS} seconds")

    def _count_failure(self, claim: Claim, account: StoredAccount | None, address: str) -> None:
        """An unknown name stays out of the log: it may be a password in the wrong field."""
        for key in _limits(claim, address):
            self._failures[key] = self._failures.get(key, 0) + 1
        name = account.name if account else "an unknown account"
        log.warning("Failed login as %s from %s, with a %s", name, address, claim.kind.name.lower())


def _limits(claim: Claim, address: str) -> dict[tuple[str, ...], int]:
    return {(address, claim.account): FAILURES_PER_ACCOUNT, (address,): FAILURES_PER_ADDRESS}


def _password_credential(account: StoredAccount | None, password: str) -> str | None:
    if account is None:  # take as long as for a real account, so as not to give names away
        StoredAccount.of(Account(name="nobody", role=Role.READER), new_password())
    return hash_of(account.password_hash) if account and account.accepts(password) else None


def _hash_of(account: StoredAccount | None) -> str | None:
    return account.password_hash if account else None
