"""Own fields that say that a closure or a speed does not hold."""

import pytest

from graphium.errors import InvalidInput
from graphium.layers.fields import check_holds_as_meant


@pytest.mark.parametrize(
    ("name", "value"),
    [("status", "cancelled"), ("Work Status", "Reopened"), ("isCancelled", True), ("lifted", "x")],
)
def test_a_record_that_is_not_in_force_is_refused(name, value):
    with pytest.raises(InvalidInput, match="routing obeys every record"):
        check_holds_as_meant(name, value)
    check_holds_as_meant(f"note_{name}", value)
    check_holds_as_meant(name, "confirmed")
