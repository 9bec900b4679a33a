"""What a graph file may ask of its reader. Real files stay far below all of these."""

from graphium.errors import TooLarge

MAX_SEGMENT_BYTES = 16 * 2**20
"""The JSON of one segment, or of the metadata."""

MAX_DEPTH = 64
"""Objects and arrays within each other, or a Parquet column's structs and lists."""

MAX_EXPANSION = 200
"""How many times its size a compressed file may unpack to. OSM files reach about 25."""
FREE_EXPANSION_BYTES = 64 * 2**20


def check_unpacked(size: int, file_size: int, name: str = "it") -> None:
    if size > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * file_size):
        raise TooLarge(f"{name} unpacks to more than the limit of {MAX_EXPANSION} times its size")
