"""Holding back the versions that a member of an older protocol would misread."""

from collections.abc import Mapping

from graphium.fleet.state import Member
from graphium.models.versions import Manifest

Protocols = Mapping[tuple[str, str], int]
"""By view and version, the lowest protocol that can hold it. Where none is given, that is 1."""

NEEDS_UPGRADE = (
    "it needs an upgrade, as its release cannot read a version that is stored as a patch"
)


def protocol_for(manifest: Manifest) -> int:
    return 1 if manifest.format == 1 else 2


def can_hold(member: Member, version: str, protocols: Protocols) -> bool:
    return member.protocol >= protocols.get((member.view, version), 1)
