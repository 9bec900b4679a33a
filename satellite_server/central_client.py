"""A subscription's requests to its central."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import httpx

from graphium.errors import Corrupt, TooLarge
from graphium.fleet.messages import PROTOCOL, Answer, Joining, LayerRequest, Plan, Report
from graphium.models.base import Model
from graphium.models.versions import Part
from graphium.net.http import reaching, require_success, uses_environment
from satellite_server.subscriptions import Subscription

M = TypeVar("M", bound=Model)

_TIMEOUT = 10
"""The seconds to wait for an answer that should come at once."""
_DOWNLOAD_TIMEOUT = 120  # a replica may first have to fetch the file from S3
_BLOCK = 1 << 20


class CentralClient:
    def __init__(self, subscription: Subscription) -> None:
        self._root, self._group = subscription.url, subscription.group
        self._http = httpx.AsyncClient(
            base_url=f"{self._root}/graphs/{subscription.central_graph}",
            headers={"Accept-Encoding": "identity"},
            timeout=_TIMEOUT,
            trust_env=uses_environment(self._root),
        )
        self.use_login_of(subscription)

    def use_login_of(self, subscription: Subscription) -> None:
        """For the requests that begin from now on."""
        if account := subscription.account:
            self._http.auth = httpx.BasicAuth(account, subscription.password or "")

    async def aclose(self) -> None:
        await self._http.aclose()

    async def preview(self) -> Plan:
        asked = {"groupname": self._group, "protocol": PROTOCOL}
        return await self._call(Plan, "GET", "preview", params=asked)

    async def join(self, member: str, who: Joining) -> Plan:
        return await self._call(Plan, "PUT", f"members/{member}", json=who.model_dump())

    async def sync(self, member: str, report: Report) -> Answer:
        path, body = f"members/{member}/sync", report.model_dump(exclude_none=True)
        return await self._call(Answer, "POST", path, json=body, timeout=report.wait + _TIMEOUT)

    async def leave(self, member: str) -> None:
        await self._request("POST", f"members/{member}/leave")

    async def download_file(
        self, part: Part, path: Path, progress: Callable[[float], None]
    ) -> None:
        try:
            await self._download(f"files/{part.sha256}", path, part.size, progress)
        except TooLarge:
            raise Corrupt("the central's file is larger than its manifest says") from None

    async def download_delta(
        self, base: str, part: Part, path: Path, progress: Callable[[float], None]
    ) -> None:
        """Raises TooLarge unless the delta is smaller than the part, with its base."""
        source = f"deltas/{part.digest}?from={base}"
        await self._download(source, path, part.total_size - 1, progress)

    async def layer_update(self, version: str, asked: LayerRequest) -> bytes:
        reply = await self._request("GET", f"layer-updates/{version}", params=asked.model_dump())
        return reply.content

    async def upload_records(self, member: str, message: bytes) -> None:
        path = f"members/{member}/records"
        await self._request("PUT", path, content=message, timeout=_DOWNLOAD_TIMEOUT)

    async def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with reaching(self._root):
            response = await self._http.request(method, path, **options)
        require_success(response, self._root)
        return response

    async def _call(self, kind: type[M], method: str, path: str, **options: Any) -> M:
        with reaching(self._root):
            return kind.model_validate_json((await self._request(method, path, **options)).content)

    async def _download(
        self, source: str, path: Path, limit: int, progress: Callable[[float], None]
    ) -> None:
        """Append to `path` what it lacks. The caller verifies the result."""
        with reaching(self._root), path.open("ab") as file:
            headers = {"Range": f"bytes={file.tell()}-"} if file.tell() else {}
            request = self._http.stream("GET", source, headers=headers, timeout=_DOWNLOAD_TIMEOUT)
            async with request as response:
                if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return  # nothing is lacking
                if not response.is_success:
                    await response.aread()
                    require_success(response, self._root)
                if response.status_code != httpx.codes.PARTIAL_CONTENT:
                    file.seek(file.truncate(0))
                size = file.tell() + int(response.headers.get("content-length", 0))
                unflushed = 0
                async for chunk in response.aiter_raw():
                    if max(size, file.tell() + len(chunk)) > limit:
                        raise TooLarge("the download is larger than the full file")
                    file.write(chunk)
                    if (unflushed := unflushed + len(chunk)) >= _BLOCK:
                        unflushed = 0
                        progress(file.tell() / max(size, file.tell()))
                        await asyncio.sleep(0)  # let reads in between the blocks of a fast link
