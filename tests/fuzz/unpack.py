# SPDX-License-Identifier: MIT
"""unpack.py SNAPSHOT...: writes each store of a snapshot beside it, as snapshots_fuzz.c takes it."""
import struct
import sys
import zlib

HEADER_SIZE = 512
STORE_OF_SECTION = {20: 1, 21: 2, 22: 3}
STRINGS, PROCESS_LABELS, LABELS = 6, 45, 46


def labels_from(strings: bytes) -> bytes:
    """Two sections that give the first process a label, whose key and value are the last string's end."""
    at = len(strings) - 2
    return struct.pack("<IIQ3I", PROCESS_LABELS, 12, 1, 0, 0, 1) + struct.pack("<IIQ2I", LABELS, 8, 1, at, at)


def unpack(snapshot: bytes, store: int, path: str) -> None:
    sections, kept, at = zlib.decompress(snapshot[HEADER_SIZE:]), b"", 0
    while at < len(sections):
        kind, element_size, count = struct.unpack_from("<IIQ", sections, at)
        section = sections[at:at + 16 + element_size * count]
        if kind == STRINGS:
            kept += section + labels_from(section[16:])
        elif kind not in (*STORE_OF_SECTION, PROCESS_LABELS, LABELS):
            kept += section
        elif kind in STORE_OF_SECTION and count:
            unpack(section[16:], STORE_OF_SECTION[kind], path)
        at += len(section)
    with open(f"{path}.{store}", "wb") as out:
        out.write(bytes([store]) + snapshot[1:HEADER_SIZE] + kept)


for name in sys.argv[1:]:
    with open(name, "rb") as source:
        unpack(source.read(), 0, name)
