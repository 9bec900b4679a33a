"""What the tests of queries share."""

import json

from tests.support.maps import Map
from tests.support.needs import real_data

FILMS = r"""
<steven> <name> "Steven"@en .
<steven> <directed> <jaws> .
<steven> <directed> <duel> .
<jaws> <name> "Jaws"@en .
<jaws> <name> "Der weiße Hai"@de .
<duel> <name> "Duel"@en .
<jaws> <by> <steven> .
<duel> <by> <steven> .
"""
DIRECTOR = "{ me(_xid_: steven) { name.en directed { name.en } } }"

TOWN = Map(
    """
    A---B---C---E
        |   |
        D   F
    """,
    ways={
        "AB": {
            "highway": "primary",
            "name": 'High "Street"\\',
            "name:de": "Hochstraße",
            "a b": "c",
        },
        "BC": "name=Middle",
        "CE": "name=East",
        "BD": "oneway=yes",
        "CF": "name=South",
    },
    restrictions=[
        ("AB", "B", "BD", "restriction=no_right_turn"),
        ("AB", "BC", "CF", "restriction=no_right_turn"),
    ],
)


def bare(answer):
    """Return an answer without uids, and with its lists in one order."""
    if isinstance(answer, list):
        return sorted(map(bare, answer), key=lambda item: json.dumps(item, sort_keys=True))
    if isinstance(answer, dict):
        return {key: bare(value) for key, value in answer.items() if key != "_uid_"}
    return answer


def expected():
    return json.loads(real_data("analysis/rdf/expected.json").read_text())


def saved(folder, text, name="triples.rdf"):
    path = folder / name
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def predicates_held(dask_worker):
    postings = [shard._postings for shard in dask_worker.state.actors.values()]
    return {name for each in postings for name, (start, end) in each._rows.items() if start < end}
