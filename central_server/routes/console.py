"""The routes by which the console signs in and out, and learns who is looking."""

from fastapi import APIRouter, Request, Response

from central_server.central import Central
from graphium.catalog import sessions
from graphium.models.accounts import Account, Role
from graphium.models.base import Model
from graphium.web.authorization import Caller, guarded
from graphium.web.credentials import cookie_name, session_secret

_OTHER_TABS_SECONDS = 60
"""For the browser's other tabs to notice that it has signed out, and to close their streams."""


class Session(Model):
    server_name: str
    account: Account
    anonymous: bool
    signed_in: bool
    """Whether the account comes from a session, which can be ended."""
    graphs: dict[str, str]
    """Each graph and view that the account may read, with the name of its graph."""
    in_use: list[str]
    """Those of the graphs that have a current version or groups. Those with both come first."""
    base_map: str | None
    base_map_credit: str | None


def console_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "Accounts")

    @router.get("/session")
    async def get_session(request: Request, caller: Caller) -> Session:
        """The caller's account, what it may read, and the console's settings."""
        anonymous = caller is request.app.state.logins.anonymous
        names = sorted((await central.names()).items())
        graphs = {name: graph for name, graph in names if caller.covers(name, graph)}
        uses = {
            graph.name: any(graph.fleet.groups) + (graph.fleet.central.current is not None)
            for graph in await central.graphs.all()
        }
        return Session(
            server_name=central.settings.name,
            account=caller.public(),
            anonymous=anonymous,
            signed_in=not anonymous and "authorization" not in request.headers,
            graphs=graphs,
            in_use=sorted(filter(uses.get, graphs), key=lambda name: -uses[name]),
            base_map=central.settings.base_map,
            base_map_credit=central.settings.base_map_credit,
        )

    @router.post("/session", status_code=204)
    async def sign_in(request: Request, response: Response) -> None:
        """Exchange a password or token for a cookie, which holds for a week."""
        session = await request.app.state.logins.new_session(request.scope)
        await end_session(request)
        secret = await central.catalog.commit(sessions.begin, session)
        _set_cookie(request, response, secret, 2 * sessions.SESSION_SECONDS)

    @router.delete("/session", status_code=204)
    async def sign_out(request: Request, response: Response) -> None:
        """End the session of the cookie."""
        await end_session(request)
        _set_cookie(request, response, "ended", _OTHER_TABS_SECONDS)

    async def end_session(request: Request) -> None:
        if secret := session_secret(dict(request.scope["headers"])):
            await central.catalog.commit(sessions.end, secret)

    return router


def _set_cookie(request: Request, response: Response, secret: str, seconds: int) -> None:
    """It outlives its session, so that a refusal is known to go to the console.

    Without a path, a browser takes the API root as it sees it, behind any proxy.
    """
    response.set_cookie(
        cookie_name(dict(request.scope["headers"])),
        secret,
        max_age=seconds,
        path=None,
        secure=request.headers.get("origin", request.url.scheme).startswith("https"),
        httponly=True,
    )
