"""The routes for a server's own accounts and audit trail."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from graphium.catalog import audit
from graphium.catalog.accounts import Accounts
from graphium.catalog.database import Catalog
from graphium.errors import Forbidden, NotFound
from graphium.models.accounts import Account, NewAccount, Role, StoredAccount
from graphium.models.api import AuditEntry
from graphium.models.base import Name
from graphium.models.tokens import IssuedToken, NewToken, Token
from graphium.web.authorization import Caller, guarded


def account_routes(accounts: Accounts) -> APIRouter:
    router = guarded(Role.OPERATOR, "Accounts", whole_server=True)

    @router.get("/accounts")
    def list_accounts() -> list[Account]:
        return [account.public() for account in accounts.all()]

    @router.post("/accounts")
    def add_account(new: NewAccount, caller: Caller, replace: bool = False) -> Account:
        """Create an account or, with `replace`, set its password, role and grants anew."""
        stored = StoredAccount.of(new, new.password.get_secret_value())
        accounts.add(stored, replace, caller.name)
        return stored.public()

    @router.delete("/accounts/{name}", status_code=204)
    def remove_account(name: Name, caller: Caller) -> None:
        accounts.remove(name, caller.name)

    @router.get("/tokens", response_model_exclude_none=True)
    def list_tokens(account: Name | None = None) -> list[Token]:
        """The tokens of one account, or of all, without their secrets."""
        if not (found := [each for each in accounts.all() if account in (None, each.name)]):
            raise NotFound(f"there is no account {account}")
        return [token for each in found for token in each.public_tokens()]

    @router.post("/accounts/{name}/tokens", response_model_exclude_none=True)
    def add_token(name: Name, new: NewToken, caller: Caller, response: Response) -> IssuedToken:
        """Add a token, which is accepted as Bearer and in place of the account's password."""
        response.headers["Cache-Control"] = "no-store"
        return accounts.add_token(name, new, caller.name)

    @router.delete("/accounts/{name}/tokens/{token}", status_code=204)
    def remove_token(name: Name, token: Name, caller: Caller) -> None:
        accounts.remove_token(name, token, caller.name)

    return router


def audit_routes(catalog: Catalog) -> APIRouter:
    router = guarded(Role.OPERATOR, "Audit")

    @router.get("/audit", response_model_exclude_none=True)
    def list_audit_entries(
        caller: Caller,
        graph: Name | None = None,
        before: Annotated[int | None, Query(ge=0, lt=2**31, description="An entry's id")] = None,
        limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    ) -> list[AuditEntry]:
        """Who did what and when, newest first."""
        if graph and not caller.covers(graph):
            raise Forbidden(f"the account {caller.name} has not been granted the graph {graph}")
        with catalog.read() as connection:
            return audit.entries(connection, [graph] if graph else caller.graphs, before, limit)

    return router
