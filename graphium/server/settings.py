"""The options that both servers share. Each is also a GRAPHIUM_* variable.

Every SecretStr can come from a file instead, which GRAPHIUM_*_FILE names.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from graphium.analysis.query.limits import DEFAULT, MAX_DEPTH
from graphium.models.accounts import Role
from graphium.util.paths import secret_from_file

_lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class ServerSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GRAPHIUM_",
        env_ignore_empty=True,
        cli_kebab_case=True,
        cli_hide_none_type=True,
        frozen=True,
        use_attribute_docstrings=True,
    )

    data: Annotated[Path, AfterValidator(Path.absolute)]
    """The folder for this server's own files."""
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int
    workers: int = Field(1, ge=1, le=256)
    """The number of serving processes."""
    admin_password: SecretStr | None = None
    """The password of the account admin. Prefer the variable, as others can see a command."""
    accounts_file: Path | None = None
    """Accounts that a fleet shares, as written by `graphium user add --file`."""
    anonymous_role: Annotated[Role | None, _lower] = None
    """The role of requests without an account."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _lower] = "info"
    """At debug, every request is logged."""
    log_format: Annotated[Literal["text", "json"], _lower] = "text"
    """With json, each line of the log is an object."""
    send_timeout: float = Field(60, gt=0)
    """The seconds for which a client may read nothing of a reply before it is dropped."""
    spare_gigabytes: float = Field(10, ge=0)
    """The disk space for unpacked versions that were read although they are not in use."""
    query_depth: int = Field(DEFAULT.depth, ge=1, le=MAX_DEPTH)
    """The most levels of a query."""
    query_megabytes: float = Field(DEFAULT.megabytes, gt=0)
    """The largest answer to a query."""
    query_seconds: float = Field(DEFAULT.seconds, gt=0, le=3600)
    """The longest time for a query."""
    query_scheduler: str | None = None
    """A Dask scheduler, over whose workers to shard RDF for queries."""

    @model_validator(mode="before")
    @classmethod
    def _with_secret_files(cls, given: dict[str, Any]) -> dict[str, Any]:
        secrets = {
            name: secret_from_file(f"GRAPHIUM_{name.upper()}")
            for name, field in cls.model_fields.items()
            if _is_secret(field.annotation)
        }
        return {name: secret for name, secret in secrets.items() if secret} | given


def _is_secret(kind: object) -> bool:
    return kind is SecretStr or any(map(_is_secret, get_args(kind)))


def reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
