"""The base of every value that is stored or sent as JSON."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, WithJsonSchema
from pydantic.alias_generators import to_camel

from graphium.errors import InvalidName

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")


class Model(BaseModel):
    """A frozen value whose fields are snake_case in Python and camelCase in JSON."""

    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return self.model_copy(update=changes)

    def to_json(self) -> str:
        """Return the JSON form, which leaves out fields that are None."""
        return self.model_dump_json(exclude_none=True)


def explain(errors: Sequence[Mapping[str, Any]]) -> str:
    """Put pydantic's first few errors into one line, without the input, which may be a secret."""
    return "; ".join(
        f"{'.'.join(map(str, error['loc']))[:100]}: {error['msg'].removeprefix('Value error, ')}"
        for error in errors[:5]
    ).removeprefix(": ")


def check_name(name: str) -> str:
    """Accept a name that is safe as it stands in a URL, a header and a file name."""
    if not _NAME.fullmatch(name):
        raise InvalidName(
            f"{name[:100]!r} is not a valid name: use 1 to 100 letters, digits, '_', '-' and '.', "
            "starting with a letter, a digit or '_'"
        )
    return name


Name = Annotated[
    str,
    AfterValidator(check_name),
    WithJsonSchema({"type": "string", "pattern": f"^{_NAME.pattern}$"}),
]
"""The name of a graph, view, version, group, server or account."""
