"""How much differs between two versions of a graph."""

from graphium.models.base import Model


class ClassChange(Model):
    street_type: str
    kilometres_before: float
    kilometres_after: float


class DiffSummary(Model):
    """A segment can count as several of reshaped, retagged and split."""

    segments_before: int
    segments_after: int
    added: int
    """New segments without a predecessor."""
    removed: int
    """Old segments without a successor."""
    reshaped: int
    """Old segments that have moved, or were lengthened or shortened."""
    retagged: int
    """Old segments with a successor whose tags or fields differ."""
    split: int
    """Old segments with several successors."""
    merged: int
    """New segments with several predecessors."""
    turns_added: int
    turns_removed: int
    turns_changed: int
    """Turns that are open to other modes than before."""
    forbidden_paths_added: int
    forbidden_paths_removed: int
    turn_restrictions_added: int = 0
    turn_restrictions_removed: int = 0
    """Bans that neither turns nor forbidden paths show, such as timed ones."""
    kilometres_before: float
    kilometres_after: float
    classes: list[ClassChange]
    """The longest first."""


class RemapReport(Model):
    rows: int
    """In the input. Each is carried, partly carried or orphaned."""
    carried: int
    partly_carried: int
    orphaned: int
    rows_written: int
    """In the output, where a row is repeated for each new segment that it lies on."""
    output: str
    orphans: str
    encoding: str | None = None
    """That of a CSV, unless it is Unicode."""
