# SPDX-License-Identifier: MIT
"""The interpreter, its C modules and zlib, for as many seconds as the argument says."""
import json
import re
import sys
import time
import zlib


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


while time.process_time() < float(sys.argv[1]):
    text = json.dumps([{"n": fib(i % 12), "s": str(i)} for i in range(2000)])
    re.findall(r"\d+", text)
    json.loads(zlib.decompress(zlib.compress(text.encode())))
