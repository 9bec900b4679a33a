"""The size, weight and load of a vehicle, which limits on roads are compared with."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Self

from graphium.errors import InvalidInput

MEASURES = {
    "height": ("metres", 10),
    "width": ("metres", 10),
    "length": ("metres", 100),
    "weight": ("tonnes", 500),
    "axleload": ("tonnes", 50),
}
"""Each measure's unit, and the most that a vehicle may have."""

# fmt: off
DEFAULTS = {
    #                          height width length weight axleload
    "car":                    (1.8,   1.9,  4.8,   2.0,   1.1),
    "truck":                  (4.0,   2.55, 16.5,  40.0,  11.5),
    "bus":                    (3.3,   2.55, 12.0,  18.0,  11.5),
    "bike":                   (1.2,   0.6,  1.8,   0.1,   0.06),
    "pedestrian":             (None,  None, None,  None,  None),
    "pedestrian_barrierfree": (None,  0.7,  None,  None,  None),
}
# fmt: on

# The tonnes that are usually allowed in Europe.
_MOST_ON_AN_AXLE, _MOST_ON_TWO_AXLES = 11.5, 18
_MOST_BY_AXLES = (_MOST_ON_TWO_AXLES, 26, 36, 44)


@dataclass(frozen=True)
class Vehicle:
    """Sizes are in metres and weights in tonnes. What is left out takes the mode's default."""

    height: float | None = None
    width: float | None = None
    length: float | None = None
    weight: float | None = None
    axleload: float | None = None
    hazmat: bool = False
    """Whether it carries dangerous goods."""

    def __post_init__(self) -> None:
        for measure, (unit, most) in MEASURES.items():
            value = getattr(self, measure)
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            if value is not None and not (is_number and 0 < value <= most):
                shown = f"{value:g}" if is_number else repr(value)[:40]
                raise InvalidInput(
                    f"{measure} is in {unit}, and must be a number above 0 and at most {most}, "
                    f"not {shown}"
                )
        if self.axleload and self.weight and self.axleload > self.weight:
            raise InvalidInput(
                f"axleload ({self.axleload:g} tonnes) cannot be more than "
                f"weight ({self.weight:g} tonnes)"
            )

    def for_mode(self, mode: str) -> Self:
        """Fill in the defaults, with an axle load that suits the weight."""
        height, width, length, weight, axleload = DEFAULTS[mode]
        if weight and axleload and self.weight:
            share = axleload / min(weight, _MOST_ON_TWO_AXLES)
            axleload = min(round(share * self.weight, 2) or self.weight, _MOST_ON_AN_AXLE)
        weight = self.weight or (weight and max(weight, self.axleload or 0))
        return replace(
            self,
            height=self.height or height,
            width=self.width or width,
            length=self.length or length,
            weight=weight,
            axleload=self.axleload or axleload,
        )

    @property
    def axles(self) -> int:
        """The fewest that may carry its weight."""
        return 2 + bisect_left(_MOST_BY_AXLES, self.weight or 0)

    @property
    def bogieweight(self) -> float:
        """The tonnes on a pair of axles, which a vehicle with only two does not have."""
        return 2 * (self.axleload or 0) if self.axles > 2 else 0
