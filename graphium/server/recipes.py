"""How a derived file is made. A child process imports this, so it needs little."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from graphium.models.versions import Part

T = TypeVar("T")


@dataclass(frozen=True)
class Recipe(Generic[T]):
    suffix: str
    """Has no dot, and tells the file from all others that are made from the same parts."""
    inputs: "tuple[Part | Recipe[Any], ...]"
    """The parts name the file, so list those of the other recipes too."""
    write: Callable[..., object]
    """Can be pickled. Takes each input's path, which is a part's unpacked copy, then the target."""
    read: Callable[[Path], T]
    """Raises `Corrupt` to have the file made again. `Path` leaves it unread."""
    reuses_files: bool = False
    """If so, `write` also takes the `folder` of derived files, where others may save it work."""

    @property
    def parts(self) -> list[Part]:
        return [each for each in self.inputs if isinstance(each, Part)]

    @property
    def file_name(self) -> str:
        return ".".join([*(part.digest for part in self.parts), self.suffix])
