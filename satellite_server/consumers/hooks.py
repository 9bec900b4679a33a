"""The consumer that runs the operator's stage and switch commands."""

import asyncio
import hashlib
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from graphium.errors import Unavailable
from graphium.fleet.messages import MAX_OUTPUT_LENGTH, Output
from graphium.models.base import Model
from graphium.util.atomic import flush, replacing
from graphium.util.progress import Progress
from satellite_server.consumers import commands
from satellite_server.consumers.base import Delivery
from satellite_server.retries import shielded
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import SubscriptionState

_MAX_LAST_LINE = 200
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class _Receipt(Model):
    """Of a successful stage. It holds while the inputs are the same and no file is gone."""

    inputs: str
    files: list[str]


@dataclass
class _Printed:
    version: str
    end: bytes = b""
    failed: bool = False

    def add(self, chunk: bytes) -> None:
        self.end = (self.end + chunk)[-MAX_OUTPUT_LENGTH:]


class Hooks:
    name = "hooks"

    def __init__(self, settings: SatelliteSettings, entry: SubscriptionState) -> None:
        self._settings = settings
        self._root = settings.data / "staged" / entry.id
        self._printed: dict[str, _Printed] = {}  # by step

    @property
    def output(self) -> list[Output]:
        return [
            Output(step=step, version=each.version, text=_readable(each.end), failed=each.failed)
            for step, each in self._printed.items()
            if each.end
        ]

    async def stage(self, delivery: Delivery, progress: Progress) -> None:
        command, version = self._settings.stage_hook, delivery.version
        hashes = sorted((name, part.sha256) for name, part in delivery.parts.items())
        inputs = hashlib.sha256(repr((command, delivery.digest, hashes)).encode()).hexdigest()
        if await asyncio.to_thread(self._is_staged, version, inputs):
            return
        progress("running the stage hook", None)
        await shielded(self._empty, version)
        if command:
            await self._run("stage", command, self._settings.stage_timeout, delivery)
        await shielded(self._write_receipt, version, inputs)

    async def switch(self, delivery: Delivery, epoch: int) -> None:
        if command := self._settings.switch_hook:
            seconds = self._settings.switch_timeout
            await self._run("switch", command, seconds, delivery, GRAPHIUM_EPOCH=str(epoch))

    async def refresh(self, delivery: Delivery) -> None:
        """Hooks are not told of layers."""

    async def keep(self, deliveries: Sequence[Delivery]) -> None:
        versions = {delivery.version for delivery in deliveries}
        self._printed = {step: p for step, p in self._printed.items() if p.version in versions}
        await shielded(self._remove_all_but, versions)

    async def _run(
        self, step: str, command: str, seconds: float, delivery: Delivery, **more: str
    ) -> None:
        printed, before = _Printed(delivery.version), self._printed.get(step)
        if not (before and before.failed and before.version == delivery.version):
            self._printed[step] = printed  # a failure stays in view until its retry has ended
        variables = {
            "GRAPHIUM_GRAPH": delivery.graph,
            "GRAPHIUM_VERSION": delivery.version,
            "GRAPHIUM_ATTACHMENTS": str(delivery.attachments),
            "GRAPHIUM_SEGMENTS": str(delivery.segments),
            "GRAPHIUM_WORK": str(self._root / delivery.version),
        }
        try:
            await commands.run(shlex.split(command), variables | more, seconds, printed.add)
        except Unavailable as error:
            printed.failed, self._printed[step] = True, printed
            last_line = _readable(printed.end).rpartition("\n")[2].strip()[:_MAX_LAST_LINE]
            raise Unavailable(f"{error}: {last_line}" if last_line else str(error)) from None
        self._printed[step] = printed

    def _is_staged(self, version: str, inputs: str) -> bool:
        with suppress(FileNotFoundError, ValidationError):
            receipt = _Receipt.model_validate_json(self._receipt(version).read_bytes())
            return receipt.inputs == inputs and set(receipt.files) <= set(self._names(version))
        return False

    def _empty(self, version: str) -> None:
        self._remove(version)
        (self._root / version).mkdir(parents=True)

    def _write_receipt(self, version: str, inputs: str) -> None:
        for path in self._paths(version):
            if not path.is_symlink() and (path.is_file() or path.is_dir()):
                with suppress(PermissionError):  # a container has made it for another user
                    flush(path)
        with replacing(self._receipt(version)) as draft:
            draft.write_text(_Receipt(inputs=inputs, files=self._names(version)).to_json())

    def _remove_all_but(self, versions: set[str]) -> None:
        for folder in list(self._root.glob("[!.]*")):
            if folder.name not in versions:
                self._remove(folder.name)

    def _remove(self, version: str) -> None:
        self._receipt(version).unlink(missing_ok=True)
        if (self._root / version).exists():
            shutil.rmtree(self._root / version)

    def _paths(self, version: str) -> list[Path]:
        folder = self._root / version
        return [folder, *folder.rglob("*")] if folder.is_dir() else []

    def _names(self, version: str) -> list[str]:
        return [ascii(str(path.relative_to(self._root))) for path in self._paths(version)]

    def _receipt(self, version: str) -> Path:
        return self._root / f".{version}.json"


def _readable(output: bytes) -> str:
    """Keep of each line what a terminal would show last, and nothing that it would obey."""
    text = _COLOUR.sub("", output.decode(errors="replace"))
    lines = (line.rstrip().rpartition("\r")[2] for line in text.split("\n"))
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines).strip()
