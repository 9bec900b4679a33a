"""The routes for a server's own accounts and audit trail."""

from typing import Annotated

from fastapi import APIRouter, Query

from graphium.catalog import audit
from graphium.catalog.accounts import Accounts
from graphium.catalog.database import Catalog
from graphium.errors import Forbidden
from graphium.models.accounts import Account, NewAccount, Role, StoredAccount
from graphium.models.api import AuditEntry
from graphium.models.base import Name
from graphium.web.authorization import Caller, guarded


def account_routes(accounts: Accounts) -> APIRouter:
    router = guarded(Role.OPERATOR, "Accounts", whole_server=True)

    @router.get("/accounts")
    def list_accounts() -> list[Account]:
        return accounts.all()

    @router.post("/accounts")
    def add_account(new: NewAccount, caller: Caller, replace: bool = False) -> Account:
        """Create an account or, with `replace`, set its password, role and grants anew."""
        stored = StoredAccount.of(new, new.password.get_secret_value())
        accounts.add(stored, replace, caller.name)
        return stored.public()

    @router.delete("/accounts/{name}", status_code=204)
    def remove_account(name: Name, caller: Caller) -> None:
        accounts.remove(name, caller.name)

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
