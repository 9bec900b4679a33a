"""Labels, and the queue that orders them."""

from math import inf

from graphium.routing.kernels.arrays import (
    Labels,
)
from graphium.util.jit import inlined


@inlined
def find_label(labels: Labels, state: int, phase: int) -> int:
    label: int = labels.slots[phase, state]
    if label < labels.sizes[0]:
        record = labels.records[label]
        if record.state == state and record.phase == phase and record.parent >= 0:
            return label
    return -1


@inlined
def improve(labels: Labels, state: int, phase: int, parent: int, weight: float) -> int:
    """Return the label if this way to it is the best so far, or else -1. A seed has no parent."""
    if weight == inf:
        return -1
    label = find_label(labels, state, phase) if parent >= 0 else -1
    if label < 0:
        label = labels.sizes[0]
        labels.sizes[0] += 1
        record = labels.records[label]
        record.state, record.phase, record.position = state, phase, -1
        if parent >= 0:
            labels.slots[phase, state] = label
    elif labels.records[label].weight <= weight:
        return -1
    labels.records[label].parent, labels.records[label].weight = parent, weight
    return label


@inlined
def _place(labels: Labels, at: int, label: int, key: float) -> None:
    labels.keys[at], labels.queue[at], labels.records[label].position = key, label, at


@inlined
def push(labels: Labels, label: int, key: float) -> None:
    at = labels.records[label].position
    if at < 0:
        at = labels.sizes[1]
        labels.sizes[1] += 1
    while at:
        above = (at - 1) >> 1
        if labels.keys[above] <= key:
            break
        _place(labels, at, labels.queue[above], labels.keys[above])
        at = above
    _place(labels, at, label, key)


@inlined
def pop(labels: Labels) -> None:
    first, last, keys = labels.queue[0], labels.sizes[1] - 1, labels.keys
    labels.sizes[1] = last
    at, below = 0, 1
    while below < last:
        below += keys[below + 1] < keys[below]
        if keys[below] >= keys[last]:
            break
        _place(labels, at, labels.queue[below], keys[below])
        at, below = below, 2 * below + 1
    _place(labels, at, labels.queue[last], keys[last])
    labels.records[first].position = -1
