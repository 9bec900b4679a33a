"""How a write is to be read, and what comes of it."""

from dataclasses import dataclass

import pyarrow as pa

from graphium.layers.drafts import Draft
from graphium.layers.limits import DEFAULT, LayerLimits
from graphium.models.layers import WriteMode
from graphium.models.locating import DEFAULT_DISTANCE, Roads
from graphium.util.time_parsing import TimeUnit


@dataclass(frozen=True)
class LoadOptions:
    layer: str
    mode: WriteMode = WriteMode.ADD
    key: str | None = None
    roads: Roads | None = None
    """By default those of each record's modes, or else of cars."""
    max_distance: float = DEFAULT_DISTANCE
    crs: str | None = None
    table: str | None = None
    time_unit: TimeUnit | None = None
    encoding: str | None = None
    dry_run: bool = False
    limits: LayerLimits = DEFAULT

    @property
    def erasing(self) -> bool:
        return self.mode is WriteMode.ERASE


@dataclass(frozen=True)
class Located:
    """A write that has been read."""

    draft: Draft
    encoding: str | None = None
    """That of the file, unless it is Unicode."""
    landings: pa.Table | None = None
    """For a dry run, the items of a JSON list of `Landing`, many in each row."""
