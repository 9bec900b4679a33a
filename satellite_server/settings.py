"""The satellite's options."""

import shlex
import shutil
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from graphium.models.base import Name
from graphium.models.modes import Mode, find_mode
from graphium.server.settings import ServerSettings


def _runnable(command: str) -> str:
    words = shlex.split(command)
    if not words or not shutil.which(words[0]):
        raise ValueError("its first word must be an executable file, or a program on the PATH")
    return command


Command = Annotated[str, AfterValidator(_runnable)]
"""Split into words as a shell would, but run without one."""


def _modes_in(text: str) -> tuple[Mode, ...]:
    names = text.lower().replace(",", " ").split()
    if names == ["none"]:
        return ()
    if not names or not all(map(find_mode, names)):
        raise ValueError(f"give none, or some of {', '.join(Mode)}, separated by commas")
    return tuple(dict.fromkeys(map(Mode, names)))


def _names_modes(text: str) -> str:
    _modes_in(text)
    return text


class SatelliteSettings(ServerSettings):
    """Run a Graphium satellite. Every option is also a variable: --data is GRAPHIUM_DATA."""

    port: int = Field(8081, ge=0, le=65535)
    """The port to listen on."""
    name: Name
    """The name by which the central shows this satellite."""
    subscribe: str | None = None
    """Graphs or views to subscribe to at the start, separated by commas."""
    central_url: str | None = None
    """The API root of their central."""
    central_user: Name | None = None
    """This satellite's account on the central."""
    central_password: SecretStr | None = None
    """That account's password or token. Prefer the variable, as others can see a command."""
    group: Name = "default"
    """The group to join."""
    gate_timeout: float = Field(5, ge=0, le=600)
    """The seconds for which a read of `current` may wait before it gets 503."""
    start_timeout: float = Field(10, ge=0, le=86_400)
    """The seconds to wait for the central after a start, before trusting the stored plan."""
    routing_modes: Annotated[str, AfterValidator(_names_modes)] = Mode.CAR.value
    """The modes whose routing networks are built before a vote, separated by commas, or none."""
    stage_hook: Command | None = None
    """A command that prepares a version for another engine. If it fails, nobody switches."""
    switch_hook: Command | None = None
    """A command that makes that engine serve a version, once the version is current."""
    stage_timeout: float = Field(3600, gt=0, le=604_800)
    """The seconds for which the stage hook may run."""
    switch_timeout: float = Field(300, gt=0, le=604_800)
    """The seconds for which the switch hook may run."""
    postgis_url: SecretStr | None = None
    """A PostGIS database to keep on the current versions: postgresql://USER:PASSWORD@HOST/NAME."""

    @property
    def graphs(self) -> list[str]:
        return (self.subscribe or "").replace(",", " ").split()

    @property
    def modes(self) -> tuple[Mode, ...]:
        return _modes_in(self.routing_modes)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.subscribe) != bool(self.central_url):
            raise ValueError("--subscribe and --central-url go together")
        return self
