"""What a graph is made from. The central stores it, and only the client ever fetches it."""

from typing import Annotated
from urllib.parse import unquote

import httpx
from pydantic import AfterValidator, ConfigDict, Field

from graphium.models.base import Model
from graphium.models.versions import DIGEST_TAG, Metadata
from graphium.net.downloads import SECRET, SECRET_VARIABLE
from graphium.util.paths import is_url


def _check_location(location: str) -> str:
    if not location.isprintable():
        raise ValueError("it holds a control character")
    if not is_url(location):
        if not location.startswith("/"):
            raise ValueError("give an http or https URL, or an absolute path")
        return location
    try:
        url = httpx.URL(location)
        valid = url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        valid = False
    if not valid:
        raise ValueError("it is not a valid URL")
    if SECRET in unquote(url.host):
        raise ValueError(f"{SECRET} cannot stand in the host")
    if url.userinfo and SECRET not in (url.username, url.password):
        raise ValueError(f"write {SECRET} for the password, and set {SECRET_VARIABLE} to update")
    return location


def _check_feed(location: str) -> str:
    if not is_url(location) or "?" in location or "#" in location:
        raise ValueError("give the URL of the folder that holds state.txt")
    return location.removesuffix("state.txt").rstrip("/")


Place = Annotated[str, Field(max_length=4000), AfterValidator(_check_location)]


class Source(Model):
    model_config = ConfigDict(extra="forbid")

    file: Place
    """The data, as a URL or a path. With a feed it is only where to start."""
    feed: Annotated[Place, AfterValidator(_check_feed)] | None = None
    """An OSM replication feed, which brings the file up to date."""
    edits: Annotated[list[Place], Field(max_length=50)] = Field(default_factory=list)
    """OSM files to lay over the data, the later winning."""
    bounds: str | None = None
    highway_types: list[str] | None = None
    keep_source: bool = False
    """Attach the files to each version."""


class UpdateHistory(Model):
    """What `update` must know of the past, so as not to repeat it."""

    versions: list[Metadata]
    """All, oldest first, with those that were deleted with their metadata."""
    restored: int | None = None
    """When the graph was last restored or repaired. Names given before may be unknown here."""
    digests: dict[str, str] = Field(default_factory=dict)
    """Those of the retained versions, by name."""

    @property
    def updates(self) -> list[Metadata]:
        return [each for each in self.versions if each.fingerprint is not None]

    def with_digest(self, digest: str) -> dict[str, Metadata]:
        """Return the versions that have or had these rows, by name."""
        return {
            each.version: each
            for each in self.versions
            if self.digests.get(each.version, each.tags.get(DIGEST_TAG)) == digest
        }
