"""What is known about a version: its metadata, its files and the report of its import."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, field_serializer, model_validator

from graphium.models.base import Model, check_name
from graphium.util.paths import server_of

CURRENT = "current"
"""Stands, in any letter case, for the version that was activated last."""

SEGMENTS = "segments"
"""The part of a manifest that holds the road graph."""

TRIPLES = "triples"
"""The part that takes its place in a version of RDF."""

ROADS, RDF = "roads", "rdf"
"""The kinds of manifest. All versions of a graph are of one kind."""

PATCHED_FORMAT = 2
"""The format of a manifest with a patch, which a reader of format 1 would take for a graph."""

ATTACHMENTS = "attachments/"
"""Before a file's name, makes the name of its part."""

MAX_ATTACHMENTS = 200
"""Of one version. Every plan lists those of all kept versions."""

SOURCE_TAG, SOURCE_FINGERPRINT_TAG = "source", "sourceFingerprint"
"""The tags by which a version that `update` has made remembers its source."""

DIGEST_TAG = "digest"
"""Tells the rows of such a version even after it has been deleted."""

Time = Annotated[int, Field(ge=0, lt=253_402_300_800_000)]
"""Milliseconds since 1970, up to the end of the year 9999."""

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Digest = Annotated[str, Field(pattern=r"^[0-9]{1,3}-[0-9a-f]{64}$")]
"""The number of a digest scheme, a hyphen, and the SHA-256 of content under that scheme."""


class State(StrEnum):
    INITIAL = "INITIAL"
    PUBLISH = "PUBLISH"
    PUBLISH_FAILED = "PUBLISH_FAILED"
    SYNCHRONIZED = "SYNCHRONIZED"
    ACTIVATING = "ACTIVATING"
    ACTIVE = "ACTIVE"
    DELETED = "DELETED"


class Metadata(Model):
    """A version as Graphium JSON describes it, in its order. Times are epoch milliseconds."""

    id: int = 0
    graph_name: str = ""
    version: str = ""
    origin_graph_name: str | None = None
    origin_version: str | None = None
    state: State = State.INITIAL
    valid_from: int = 0
    valid_to: int | None = None
    covered_area: str | None = None
    segments_count: int = -1
    connections_count: int = -1
    access_types: list[str] = Field(default_factory=list)
    tags: dict[str, str] = Field(default_factory=dict)
    source: str = "OSM"
    type: str = "waysegment"
    description: str | None = None
    creation_timestamp: int = 0
    storage_timestamp: int = 0
    creator: str | None = None
    origin_url: str | None = None

    @property
    def fingerprint(self) -> str | None:
        """That of its source, if `update` has made it."""
        return self.tags.get(SOURCE_FINGERPRINT_TAG)

    @field_serializer("tags")
    def _hide_source_path(self, tags: dict[str, str]) -> dict[str, str]:
        """Stored versions may have the whole URL of their source, and a token in its path."""
        if SOURCE_TAG in tags and SOURCE_FINGERPRINT_TAG in tags:
            return tags | {SOURCE_TAG: server_of(tags[SOURCE_TAG])}
        return tags


class Part(Model):
    """One immutable file. `sha256` identifies its bytes and `digest` what they mean."""

    size: int
    sha256: Sha256
    digest: Digest
    base: "Part | None" = Field(None, exclude_if=lambda base: base is None)
    """If given, the file is a patch of this part, and `digest` is that of the two together."""

    @property
    def files(self) -> "list[Part]":
        """All that is needed to read it: the file itself, after its base if it has one."""
        return [self.base, self] if self.base else [self]

    @property
    def hashes(self) -> list[str]:
        return [file.sha256 for file in self.files]

    @property
    def total_size(self) -> int:
        """The bytes of all its files, which tell how much work it is to read."""
        return sum(file.size for file in self.files)

    @model_validator(mode="after")
    def _check_base(self) -> Self:
        if self.base and self.base.base:
            raise ValueError("a base cannot be a patch")
        return self


class Attachment(Model):
    """A file that travels with a version."""

    name: str
    size: int
    sha256: Sha256

    @classmethod
    def of(cls, name: str, part: Part) -> Self:
        return cls(name=name, size=part.size, sha256=part.sha256)


class Manifest(Model):
    """The files that make up a version, or one view of it."""

    format: int = 1
    """`PATCHED_FORMAT` if a part has a base."""
    kind: str = ROADS
    parts: dict[str, Part]

    @classmethod
    def of_roads(cls, part: Part) -> Self:
        return cls(format=PATCHED_FORMAT if part.base else 1, parts={SEGMENTS: part})

    @property
    def hashes(self) -> set[str]:
        """Of all the files that it needs, bases included."""
        return {sha256 for part in self.parts.values() for sha256 in part.hashes}

    @property
    def graph_part(self) -> Part:
        """The part that holds the graph: its segments, or its triples."""
        return self.parts[TRIPLES if self.kind == RDF else SEGMENTS]

    @property
    def attachments(self) -> dict[str, Part]:
        """By their file names, none of which can lead out of a folder."""
        return {
            name.removeprefix(ATTACHMENTS): part
            for name, part in self.parts.items()
            if name.startswith(ATTACHMENTS)
        }

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name in self.attachments:
            check_name(name)
        return self


class Content(Model):
    """What a version holds, as a whole or in one view."""

    manifest: Manifest
    segments_count: int
    connections_count: int
    covered_area: str | None = None


class ClassTotal(Model):
    """How much of a graph has one street type."""

    street_type: str
    segments: int
    kilometres: float


class Finding(Model):
    """One reason why objects of the input were skipped or not understood."""

    reason: str
    count: int
    examples: list[str]
    """The first of them, such as "way/123" or "way/123 maxspeed=fast"."""


EDIT_CONFLICT = "private edit in conflict with upstream"
"""The reason of the one finding whose examples are complete, since a check goes by them."""


class RdfTotals(Model):
    triples: int
    """Without repeats."""
    entities: int
    predicates: int
    """Each language of one counts."""


class ImportReport(Model):
    """What an import made of its input."""

    segments: int
    connections: int
    kilometres: float
    classes: list[ClassTotal]
    findings: list[Finding]
    rdf: RdfTotals | None = Field(None, exclude_if=lambda totals: totals is None)
    """Only for RDF, which has no segments."""
    unused_node_percent: float | None = Field(None, exclude_if=lambda percent: percent is None)
    """Only for PBF files: a sign that one was cut short, which the check `input-cut` judges."""


class Conversion(Model):
    """What a client says of the rows that it has converted."""

    against: Digest | None = None
    """The digest of the version that the rows change. Without one, they are the whole graph."""
    metadata: Metadata = Metadata()
    findings: list[Finding] = Field(default_factory=list)
    """Those of the whole new version."""
    unused_node_percent: Annotated[float, Field(ge=0, le=100)] | None = None
    unless_known: bool = False
    """Make no version if an earlier one has the same rows. The reply is then always the job."""


class Imported(Model):
    """A version, and the digest of its graph."""

    metadata: Metadata
    digest: Digest
