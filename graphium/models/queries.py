"""What can be asked of a version of RDF."""

from graphium.models.base import Model


class Predicate(Model):
    name: str
    """As a query spells it, with its language if it has one."""
    triples: int
    example: str
    """The `_xid_` of an entity that has it."""
