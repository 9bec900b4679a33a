"""The stream of server-sent events about versions, their states, `current` and layers."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from graphium.errors import Forbidden, GraphiumError, NotFound, Unavailable
from graphium.events import KEEP_ALIVE_SECONDS, Offer, Offers, changes
from graphium.models.accounts import Account, Role
from graphium.models.base import Name
from graphium.server.versions import VersionSource
from graphium.server.worker import Worker
from graphium.web.authentication import Authenticator
from graphium.web.authorization import guarded
from graphium.web.errors import problem

_LOOK_SECONDS = 0.1
_HOLD_SECONDS = 1
"""A gate that closes for less than this, as in every activation, is no news."""
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_READY = "event: ready\ndata: {}\n\n"
_KEEP_ALIVE = ": keep-alive\n\n"


class Feed:
    """What the server offers. A worker looks once for all its listeners, and not without any."""

    def __init__(self, survey: Callable[[], Awaitable[Offers]]) -> None:
        self._survey = survey
        self._offers: Offers | None = None  # None while the server cannot tell
        self._lock = asyncio.Lock()  # so that an older look never replaces a newer one
        self._changed, self._wanted = asyncio.Event(), asyncio.Event()
        self._listeners = 0

    @property
    def offers(self) -> Offers:
        if self._offers is None:
            raise Unavailable("the server cannot read its catalog")
        return self._offers

    async def look(self) -> None:
        async with self._lock:
            try:
                self._note(await self._survey())
            except Exception:
                self._note(None)
                raise

    async def step(self) -> float:
        await self._wanted.wait()
        await self.look()
        return _LOOK_SECONDS

    async def after(self, known: Offers, deadline: float) -> None:
        """Wait for news, but not past a time on the event loop's clock."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                if self._offers is known:
                    await self._changed.wait()

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._listeners += 1
        self._wanted.set()
        try:
            yield
        finally:
            self._listeners -= 1
            if not self._listeners:
                self._wanted.clear()

    def _note(self, offers: Offers | None) -> None:
        if offers != self._offers:
            self._offers = offers
            self._changed.set()
            self._changed = asyncio.Event()


class _EventStream(StreamingResponse):
    """Ends at once when its client leaves or the worker stops."""

    media_type = "text/event-stream"

    def __init__(self, texts: AsyncGenerator[str], worker: Worker, status_code: int = 200) -> None:
        super().__init__(texts, status_code, _HEADERS)
        self._texts, self._worker = texts, worker

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_events() -> None:
            async with aclosing(self._texts):
                async for text in self._texts:
                    body = text.encode()
                    await send({"type": "http.response.body", "body": body, "more_body": True})

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        with suppress(Unavailable):
            await self._worker.wait(Request(scope, receive), send_events())
        await send({"type": "http.response.body"})


def event_routes(feed: Feed, logins: Authenticator, worker: Worker) -> APIRouter:
    router = guarded(Role.READER, "Graphs and versions")

    @router.get("/events", response_class=_EventStream)
    async def get_events(
        request: Request, graph: Name | None = None, follow: bool = True, layers: bool = False
    ) -> _EventStream:
        """Server-sent events: the present versions and `current`, then `ready`, then each change.

        With `follow=false`, the stream ends after `ready`. With `layers=true`, it also tells of
        writes to layers.
        """
        await feed.look()  # like any other read, it must not get what was current a moment ago
        _granted(feed.offers, request.user, graph, told={})
        login = partial(logins.account, request.scope)
        shown = partial(_with_layers, request.app.state.source if layers else None)
        return _EventStream(_texts(feed, login, graph, follow, shown), worker)

    return router


async def _texts(
    feed: Feed,
    login: Callable[[], Awaitable[Account]],
    graph: str | None,
    follow: bool,
    shown: Callable[[Offers, Offers], Awaitable[Offers]],
) -> AsyncGenerator[str]:
    """A listener is told how the newest state differs from what it knows, so nothing queues up."""
    clock = asyncio.get_running_loop().time
    try:
        with feed.listening():
            account, seen = await login(), feed.offers
            told = await shown(_granted(seen, account, graph, told={}), {})
            yield _news({}, told) + _READY
            due = clock() + KEEP_ALIVE_SECONDS
            while follow:
                await feed.after(seen, due)
                deadline = clock() + _HOLD_SECONDS
                while _closes(told, feed.offers) and clock() < deadline:
                    await feed.after(feed.offers, deadline)
                account, seen = await login(), feed.offers
                before, told = told, await shown(_granted(seen, account, graph, told), told)
                if (text := _news(before, told)) or clock() >= due:
                    yield text or _KEEP_ALIVE
                    due = clock() + KEEP_ALIVE_SECONDS
    except GraphiumError as error:
        yield f"event: problem\ndata: {problem(error).to_json()}\n\n"


def _granted(offers: Offers, account: Account, graph: str | None, told: Offers) -> Offers:
    """Return what a listener may know. It must still be granted what it asked for or was told."""
    needed = {graph: offers.get(graph, Offer()), **told} if graph else told
    for name, offer in needed.items():
        if not account.covers(name, offer.view_of):
            raise Forbidden(f"the account {account.name} has not been granted the graph {name}")
    return {
        name: offer
        for name, offer in offers.items()
        if graph in (None, name) and account.covers(name, offer.view_of)
    }


async def _with_layers(source: VersionSource | None, offers: Offers, told: Offers) -> Offers:
    """A view has only those layers of its graph that lie on it. Without a source, none is told."""
    shown = {}
    for name, offer in offers.items():
        layers = offer.layers if source else {}
        if source and layers and offer.view_of not in ("", name):
            known = told.get(name, Offer()).layers
            with suppress(NotFound, Unavailable):
                if offer.current:
                    version = await source.version(name, offer.current)
                    known = (await source.layer_store(version)).writes
            layers = {layer: write for layer, write in layers.items() if layer in known}
        shown[name] = replace(offer, layers=layers)
    return shown


def _closes(told: Offers, offers: Offers) -> bool:
    return any(told[name].current and not offers[name].current for name in told.keys() & offers)


def _news(before: Offers, after: Offers) -> str:
    return "".join(
        f"event: {each.event}\ndata: {each.model_dump_json()}\n\n"
        for each in changes(before, after)
    )
