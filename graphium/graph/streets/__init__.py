"""Finding a street by its name or ref."""

from graphium.graph.streets.index import street_index
from graphium.graph.streets.searching import find_streets

__all__ = ["find_streets", "street_index"]
