"""Comparing routing networks, and the unpacked copies that they are built from."""

from dataclasses import fields

import numpy as np

from graphium.graph.columnar.batches import no_rows
from graphium.routing.rules.table import RuleTable
from graphium.store.unpacked import Unpacked, write_copy


def copy_of(table, path, notes=None):
    write_copy(table.to_batches() or [no_rows(table.schema)], path, notes or {})
    return Unpacked(path)


def contents(network):
    turns = network.turns
    rules = RuleTable.from_json(network.rules.to_json()).to_json()  # 30 and 30.0 are the same
    values = {field.name: getattr(network, field.name) for field in fields(network)}
    values |= {"turns": turns.base_count, "rules": rules, "arcs": turns.arcs}
    return values | dict(enumerate([*turns.onward, *turns.backward]))


def differences(network, expected):
    """Return the names of the members that differ in type, shape or any value."""
    found = {name: np.asarray(value) for name, value in contents(network).items()}
    return [
        name
        for name, value in contents(expected).items()
        if found[name].dtype != np.asarray(value).dtype or not np.array_equal(found[name], value)
    ]


def assert_same(network, expected):
    assert differences(network, expected) == []
