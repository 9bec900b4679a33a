"""Loads that would look like a success, and yet change no route."""

import time

from graphium.cli.output import many, warn
from graphium.client import Client
from graphium.errors import InvalidInput
from graphium.models.layers import CLOSURES, SPEEDS, Written
from graphium.util.times import time_text

_MOST_READ_BACK = 20_000


def check_layer_name(client: Client, graph: str, layer: str, version: str) -> None:
    """Refuse a new layer whose name lacks the plural's "s" of one that routing reads."""
    meant = f"{layer.lower()}s"
    if meant in (CLOSURES, SPEEDS) and layer not in _sizes(client, graph, version):
        raise InvalidInput(f"routing would not read a layer named {layer}: call it {meant}")


def tell_of_ended(client: Client, graph: str, written: Written) -> None:
    """Point out closures or speeds whose period is over, as after a slip in the year."""
    layer, version = written.layer, written.version
    if layer not in (CLOSURES, SPEEDS) or not written.added:
        return
    if not 0 < _sizes(client, graph, version).get(layer, 0) <= _MOST_READ_BACK:
        return
    ends = (record.get("validTo") for record in client.records(graph, layer, version))
    if over := [end for end in ends if type(end) is int and 0 < end <= time.time() * 1000]:
        warn(
            f"The layer has {many(len(over), 'record')} whose period is over. "
            f"The latest ended at {time_text(max(over))}."
        )


def _sizes(client: Client, graph: str, version: str) -> dict[str, int]:
    return {each.name: each.records for each in client.layers(graph, version)}
