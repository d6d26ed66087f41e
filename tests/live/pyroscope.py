# SPDX-License-Identifier: MIT
"""pyroscope.py REQUEST…: holds push requests to Pyroscope's default limits, and unpacks them.

It writes each profile to REQUEST.N.pprof, and prints the labels of its series.
"""
import gzip
import re
import sys


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def fields(data, wanted):
    """Yields the contents of one field of a protobuf message."""
    at = 0
    while at < len(data):
        key, at = varint(data, at)
        size, at = varint(data, at)
        if key & 7 == 2:
            at += size
            if key >> 3 == wanted:
                yield data[at - size:at]


for path in sys.argv[1:]:
    with open(path, "rb") as file:
        request = file.read()
    burst = 0
    for number, series in enumerate(fields(request, 1)):
        labels = [(next(fields(pair, 1)).decode(), next(fields(pair, 2)).decode())
                  for pair in fields(series, 1)]
        assert all(re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) for name, _ in labels)
        assert len(dict(labels)) == len(labels) and {"__name__", "service_name"} <= set(dict(labels))
        (profile,) = (raw for sample in fields(series, 2) for raw in fields(sample, 1))
        unpacked = gzip.decompress(profile)
        assert sum(1 for _ in fields(unpacked, 2)) <= 16000
        burst += len(unpacked)
        with open(f"{path}.{number}.pprof", "wb") as file:
            file.write(profile)
        print(*(f"{name}={value}" for name, value in labels))
    assert burst <= 2 << 20
