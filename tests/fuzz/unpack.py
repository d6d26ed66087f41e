# SPDX-License-Identifier: MIT
"""unpack.py SNAPSHOT...: writes each store of a snapshot beside it, as snapshots_fuzz.c takes it."""
import struct
import sys
import zlib

HEADER_SIZE = 512
STORE_OF_SECTION = {20: 1, 21: 2, 22: 3}


def unpack(snapshot: bytes, store: int, path: str) -> None:
    sections, kept, at = zlib.decompress(snapshot[HEADER_SIZE:]), b"", 0
    while at < len(sections):
        kind, element_size, count = struct.unpack_from("<IIQ", sections, at)
        section = sections[at:at + 16 + element_size * count]
        if kind not in STORE_OF_SECTION:
            kept += section
        elif count:
            unpack(section[16:], STORE_OF_SECTION[kind], path)
        at += len(section)
    with open(f"{path}.{store}", "wb") as out:
        out.write(bytes([store]) + snapshot[1:HEADER_SIZE] + kept)


for name in sys.argv[1:]:
    with open(name, "rb") as source:
        unpack(source.read(), 0, name)
