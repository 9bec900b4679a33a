"""What a server offers, and the events that lead from one such state to the next."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from graphium.models.base import Model
from graphium.models.versions import State

KEEP_ALIVE_SECONDS = 10


class VersionEvent(Model):
    """A version has appeared or has a new state. DELETED means that the server no longer has it."""

    event: Literal["version"] = "version"
    graph: str
    version: str
    state: State


class CurrentEvent(Model):
    """Reads of `current` now get this version. None means that they get an error."""

    event: Literal["current"] = "current"
    graph: str
    version: str | None = None


class LayerEvent(Model):
    """A layer has been written to. `write` is the write's number, or None if the layer is gone."""

    event: Literal["layer"] = "layer"
    graph: str
    layer: str
    write: int | None = None


Event = VersionEvent | CurrentEvent | LayerEvent


@dataclass(frozen=True)
class Offer:
    """What a server has under the name of one graph or view."""

    states: Mapping[str, State] = field(default_factory=dict)
    """Of the versions that are not deleted, oldest first."""
    current: str | None = None
    view_of: str = ""
    """The graph whose grant covers it too."""
    layers: Mapping[str, int] = field(default_factory=dict)
    """The number of each one's last write."""


Offers = Mapping[str, Offer]


def changes(before: Offers, after: Offers) -> Iterator[Event]:
    """A version is announced before it is current, and deleted only after it has ceased to be."""
    for graph in sorted(before.keys() | after.keys()):
        old, new = before.get(graph, Offer()), after.get(graph, Offer())
        for version, state in new.states.items():
            if old.states.get(version) != state:
                yield VersionEvent(graph=graph, version=version, state=state)
        if old.current != new.current:
            yield CurrentEvent(graph=graph, version=new.current)
        for version in old.states:
            if version not in new.states:
                yield VersionEvent(graph=graph, version=version, state=State.DELETED)
        for layer in sorted(old.layers.keys() | new.layers.keys()):
            if old.layers.get(layer) != new.layers.get(layer):
                yield LayerEvent(graph=graph, layer=layer, write=new.layers.get(layer))


def applied(offers: Offers, event: Event) -> Offers:
    old = offers.get(event.graph, Offer())
    if isinstance(event, CurrentEvent):
        return {**offers, event.graph: replace(old, current=event.version)}
    if isinstance(event, LayerEvent):
        writes = {**old.layers, event.layer: event.write}
        layers = {layer: write for layer, write in writes.items() if write is not None}
        return {**offers, event.graph: replace(old, layers=layers)}
    states = {**old.states, event.version: event.state}
    if event.state is State.DELETED:
        del states[event.version]
    return {**offers, event.graph: replace(old, states=states)}
