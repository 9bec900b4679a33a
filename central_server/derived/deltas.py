"""The rows that turn one part into another, for satellites to download."""

from pathlib import Path

from graphium.models.versions import Part
from graphium.server.recipes import Recipe
from graphium.store.delta import write_delta


def delta(old: Part, new: Part) -> Recipe[Path]:
    return Recipe("delta", (old, new), write_delta, Path)
