"""Holding back the versions that a member of an older protocol would misread."""

from collections.abc import Iterable, Mapping

from graphium.fleet.state import Member
from graphium.models.versions import Manifest

Protocols = Mapping[tuple[str, str], int]
"""By view and version, the lowest protocol that can hold it. Where none is given, that is 1."""

NEEDS_UPGRADE = (
    "it needs an upgrade to read this version, which is stored as a patch "
    "(those that are imported while it is a member are stored whole)"
)
CANNOT_JOIN = (
    "it needs an upgrade to read this version, which is stored as a patch. "
    "Waiting for the next version will not help, so upgrade the satellite"
)
_PATCH_PROTOCOL = 2


def protocol_for(manifest: Manifest) -> int:
    return 1 if manifest.format == 1 else _PATCH_PROTOCOL


def all_read_patches(members: Iterable[Member]) -> bool:
    """Until they do, new versions are stored whole, so that their rollouts go on."""
    return all(member.protocol >= _PATCH_PROTOCOL for member in members)


def can_hold(member: Member, version: str, protocols: Protocols) -> bool:
    return member.protocol >= protocols.get((member.view, version), 1)
