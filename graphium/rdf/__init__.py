"""RDF files to posting lists, and road graphs to RDF."""

TURTLE_SUFFIXES = (".ttl", ".ttl.gz")
SUFFIXES = (".rdf", ".rdf.gz", ".nt", ".nt.gz", ".nq", ".nq.gz", *TURTLE_SUFFIXES)

BASE = "urn:graphium:"
"""Makes the names of an exported road graph absolute. Reading takes it off again."""

NOT_ROADS = "this is for roads, but the graph holds RDF: ask it with graphium query"


def is_rdf(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)
