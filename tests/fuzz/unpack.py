# SPDX-License-Identifier: MIT
"""unpack.py SNAPSHOT...: writes each store of a snapshot beside it, as snapshots_fuzz.c takes it.

The fixtures have no labels and are no tenant's views, so this adds those sections.
"""
import struct
import sys
import zlib

HEADER_SIZE = 512
REASON_OFFSET = 176
WAITS = 1
STORE_OF_SECTION = {20: WAITS, 21: 2, 22: 3}
STRINGS, PROCESSES, COUNTS, DETAILS, THREADS, PROCESS_LABELS, LABELS = 6, 10, 11, 23, 24, 45, 46

Sections = dict[int, tuple[int, bytes]]  # by type, the size of an element and all elements


def read_sections(packed: bytes) -> Sections:
    data, at = zlib.decompress(packed), 0
    sections: Sections = {}
    while at < len(data):
        kind, size, count = struct.unpack_from("<IIQ", data, at)
        at += 16
        sections[kind] = size, data[at:at + size * count]
        at += size * count
    return sections


def append(sections: Sections, kind: int, size: int, elements: bytes) -> int:
    """Returns the index of the first new element."""
    earlier = sections.get(kind, (size, b""))[1]
    sections[kind] = size, earlier + elements
    return len(earlier) // size


def add_label(sections: Sections) -> None:
    text = append(sections, STRINGS, 1, b"a\0")
    label = append(sections, LABELS, 8, struct.pack("<2I", text, text))
    append(sections, PROCESS_LABELS, 12, struct.pack("<3I", 0, label, 1))


def add_thread(sections: Sections) -> None:
    """It has the stacks of the first count, and details of zeros."""
    details = append(sections, DETAILS, 8, struct.pack("<Q128x", 128))
    process = append(sections, PROCESSES, 24, struct.pack("<Q4I", 1, 1, 0, 0, 1 + details))
    row = sections[COUNTS][1][:64]
    append(sections, THREADS, 64, row[:8] + struct.pack("<I", process) + row[12:])


def unpack(snapshot: bytes, store: int, path: str) -> None:
    header, sections = bytearray(snapshot[:HEADER_SIZE]), read_sections(snapshot[HEADER_SIZE:])
    header[0] = store
    add_label(sections)
    if store == WAITS:
        add_thread(sections)
        struct.pack_into("16s", header, REASON_OFFSET, b"view")
    with open(f"{path}.{store}", "wb") as out:
        out.write(header)
        for kind, (size, elements) in sections.items():
            if kind not in STORE_OF_SECTION:
                out.write(struct.pack("<IIQ", kind, size, len(elements) // size) + elements)
            elif elements:
                unpack(elements, STORE_OF_SECTION[kind], path)


for name in sys.argv[1:]:
    with open(name, "rb") as source:
        unpack(source.read(), 0, name)
