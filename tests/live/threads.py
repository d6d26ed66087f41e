#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""threads.py PIN: prints each thread's tid and name, and fails on a kernel address.

It is written from docs/layout.md alone, to show that the page is enough.
"""
import os
import struct
import sys

RECORDS, THREAD, END = 1, 2, 3
RING_SIZE = 32 * 4096


def read_all(path):
    fd, data = os.open(path, os.O_RDONLY), b""
    while True:
        try:
            more = os.read(fd, 1 << 15)
        except BlockingIOError:
            continue
        if not more:
            return data
        data += more


def main():
    data, rings, at, kind = read_all(sys.argv[1]), {}, 0, None
    assert all(word >> 48 != 0xFFFF for (word,) in struct.iter_unpack("<Q", data))
    while at < len(data):
        size, kind, version, bank = struct.unpack_from("<HBBI", data, at)
        assert version == 1
        ring = rings.setdefault(bank, bytearray(RING_SIZE))
        if kind == RECORDS:
            start = struct.unpack_from("<Q", data, at + 8)[0] % RING_SIZE
            ring[start : start + size - 16] = data[at + 16 : at + size]
        elif kind == THREAD:
            count, _, _, tid = struct.unpack_from("<QQQI", data, at + 8)
            (ref,) = struct.unpack_from("<I", ring, count % RING_SIZE + 8)
            process = (count - (count // 8 - ref) % 2**32 * 8) % RING_SIZE
            print(tid, ring[process + 24 : process + 40].rstrip(b"\0").decode())
        at += size
    assert kind == END


main()
