"""Finding the account behind an Authorization header, without hashing on every request."""

import asyncio
import base64
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from cachetools import LRUCache, TTLCache

from graphium.catalog.accounts import Accounts
from graphium.errors import TooManyRequests, Unauthorized
from graphium.models.accounts import Account, Role, StoredAccount, new_password
from graphium.models.base import check_name

FAILURES_PER_ACCOUNT = 10
FAILURES_PER_ADDRESS = 100
"""How many different wrong logins one address may try before it has to pause."""
PAUSE_SECONDS = 60

_TRUSTED_SECONDS = 1
_HASHES_AT_ONCE = 2
_MAX_HEADER_LENGTH = 8192
_WRONG = "the user name or the password is wrong"


@dataclass(frozen=True)
class _Verdict:
    account: StoredAccount | None
    """As it was when the header was last checked."""
    accepted: bool
    until: float


class Authenticator:
    def __init__(self, accounts: Accounts, anonymous_role: Role | None) -> None:
        self._accounts = accounts
        self._anonymous = Account(name="anonymous", role=anonymous_role) if anonymous_role else None
        self._accepted: LRUCache[bytes, _Verdict] = LRUCache(4096)
        self._refused: LRUCache[bytes, _Verdict] = LRUCache(1024)
        self._checks: dict[bytes, asyncio.Task[_Verdict]] = {}
        self._failures: TTLCache[tuple[str, ...], int] = TTLCache(100_000, PAUSE_SECONDS)
        self._hashing = asyncio.Semaphore(_HASHES_AT_ONCE)
        # malloc keeps scrypt's memory for each thread that has run it, so few threads may.
        self._threads = ThreadPoolExecutor(_HASHES_AT_ONCE)

    async def account(self, header: bytes | None, address: str) -> Account:
        if header is None:
            if self._anonymous is None:
                raise Unauthorized(
                    "this needs an account: send its name and password by HTTP Basic"
                )
            return self._anonymous
        verdict = self._accepted.get(header) or self._refused.get(header)
        if verdict is None or not verdict.accepted or verdict.until < time.monotonic():
            if header not in self._checks:
                self._checks[header] = asyncio.create_task(self._check(header, address, verdict))
                self._checks[header].add_done_callback(lambda _: self._checks.pop(header))
            verdict = await asyncio.shield(self._checks[header])
        if verdict.account is None or not verdict.accepted:
            raise Unauthorized(_WRONG)
        return verdict.account

    async def _check(self, header: bytes, address: str, earlier: _Verdict | None) -> _Verdict:
        """Look the account up again, and hash only if the password or its hash is new."""
        name, password = _credentials(header)
        account = await asyncio.to_thread(self._accounts.find, name)
        if earlier and _hash_of(earlier.account) == _hash_of(account):
            accepted = earlier.accepted
        else:
            accepted = await self._try(account, name, password, address)
        verdict = _Verdict(account, accepted, time.monotonic() + _TRUSTED_SECONDS)
        self._accepted.pop(header, None)
        self._refused.pop(header, None)
        (self._accepted if accepted else self._refused)[header] = verdict
        return verdict

    async def _try(
        self, account: StoredAccount | None, name: str, password: str, address: str
    ) -> bool:
        limits = {(address, name): FAILURES_PER_ACCOUNT, (address,): FAILURES_PER_ADDRESS}

        def require_not_throttled() -> None:
            if any(self._failures.get(key, 0) >= limit for key, limit in limits.items()):
                raise TooManyRequests(f"too many failed logins: wait {PAUSE_SECONDS} seconds")

        require_not_throttled()
        async with self._hashing:
            require_not_throttled()
            if await asyncio.wrap_future(self._threads.submit(self._accepts, account, password)):
                return True
            for key in limits:
                self._failures[key] = self._failures.get(key, 0) + 1
            return False

    def _accepts(self, account: StoredAccount | None, password: str) -> bool:
        if account is None:  # take as long as for a real account, so as not to give names away
            StoredAccount.of(Account(name="nobody", role=Role.READER), new_password())
        return account is not None and account.accepts(password)


def _hash_of(account: StoredAccount | None) -> str | None:
    return account.password_hash if account else None


def _credentials(header: bytes) -> tuple[str, str]:
    scheme, _, encoded = header.partition(b" ")
    if scheme.lower() != b"basic" or len(header) > _MAX_HEADER_LENGTH:
        raise Unauthorized("send the account's name and password by HTTP Basic")
    try:
        name, _, password = base64.b64decode(encoded.strip(), validate=True).decode().partition(":")
        return check_name(name), password
    except ValueError:
        raise Unauthorized(_WRONG) from None
