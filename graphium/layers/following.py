"""What has changed in a layer since a revision, for an application that keeps a copy."""

import re
from collections.abc import Iterator

import numpy as np
import orjson
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.graph.columnar.batches import array
from graphium.layers.lsm import Cursor, LayerStore
from graphium.layers.records import live
from graphium.layers.to_json import record_list

_REVISION = re.compile(r"([0-9a-f]+)-([0-9]{1,18})")
_OF_NO_RECORDS = Cursor(stack="0", seq=0)


def changes_document(
    store: LayerStore, layer: str, since: str | None, block_bytes: int, roads: pa.Table | None
) -> Iterator[bytes]:
    """Yield a `LayerChanges`. A revision of another store or an unknown past gets the whole."""
    known, now = _cursor(since), store.cursor(layer) or _OF_NO_RECORDS
    follows = store.can_tell_change(layer, known)
    blocks, segments = store.blocks(layer, block_bytes), []
    if follows:
        rows = store.change_since(layer, known).rows
        blocks, segments = iter([live(rows)]), np.unique(array(rows, "segment_id")).tolist()
    head = {"revision": f"{now.stack}-{now.seq}", "whole": not follows, "segmentIds": segments}
    yield orjson.dumps(head)[:-1] + b',"records":'
    yield from record_list(layer, blocks, roads)
    yield b"}"


def _cursor(revision: str | None) -> Cursor | None:
    if not revision:
        return None
    if not (found := _REVISION.fullmatch(revision)):
        raise InvalidInput("since must be the revision of an earlier reply, or be left out")
    return Cursor(stack=found[1], seq=int(found[2]))
