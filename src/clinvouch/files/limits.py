"""The stated limits on users' files and on downloads. All are well above real use."""

MIB = 1 << 20

DOCUMENT_BYTES = 512 * MIB
"""A file that is read whole (a JSON or XML document, a table), or one line of a file that is streamed."""

DOWNLOAD_BYTES = 4096 * MIB
"""One download to disk."""

UNPACK_FREE_BYTES = 256 * MIB
UNPACK_RATIO = 200
"""Packed data may unpack to `UNPACK_FREE_BYTES`, or to this many times its size if that is more."""

ARCHIVE_MEMBERS = 1_000_000
ARCHIVE_DEPTH = 3
"""Archives inside archives."""

SHEET_CELLS = 20_000_000
"""The rectangle of a worksheet that holds values."""

ROWS_ABOVE_HEADER = 50
"""Titles and notes above a table's header."""


def unpack_allowance(packed_bytes: int) -> int:
    return max(UNPACK_FREE_BYTES, UNPACK_RATIO * packed_bytes)
