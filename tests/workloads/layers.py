# SPDX-License-Identifier: MIT
"""layers.py ACTION NUMBER [apart]: runs one of the two actions under 30 different frames.

The functions' objects are neighbours in memory, as one module's are, unless "apart" is given.
"""
import mmap
import sys
import time


def faults(count):
    """Causes page faults, and returns the ns for each."""
    memory = mmap.mmap(-1, count * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    began = time.perf_counter_ns()
    for offset in range(0, len(memory), mmap.PAGESIZE):
        memory[offset] = 1
    return (time.perf_counter_ns() - began) / count


def interruptions(rate):
    """Watches the clock for 3 s, and returns the median µs of the gaps that recur at that rate."""
    period = 10**9 // rate
    gaps = []
    before = time.perf_counter_ns()
    end = before + 3 * 10**9
    while before < end:
        now = time.perf_counter_ns()
        if now - before > 1000:
            gaps.append((before % period, now - before))
        before = now
    # A timer's gaps all begin at one point of its period, give or take its latency.
    groups = ([size for begin, size in gaps if (begin - first) % period < 20_000] for first in range(0, period, 10_000))
    sizes = sorted(max(groups, key=len))
    if len(sizes) < rate / 2:
        sys.exit(f"only {len(sizes)} gaps recur at {rate} Hz; the machine may be too busy")
    return sizes[len(sizes) // 2] / 1000


layer0 = globals()[sys.argv[1]]
sources = [f"def layer{i + 1}(number):\n    return layer{i}(number)\n" for i in range(28)]
if "apart" in sys.argv:
    # Each has a file of its own, and 100 other functions lie between it and the next.
    for i, source in enumerate(sources):
        others = "".join(f"def other{100 * i + j}(number):\n    return layer{i}(number)\n" for j in range(100))
        exec(compile(source + others, f"module{i}.py", "exec"))
else:
    exec(compile("".join(sources), __file__, "exec"))
print(globals()["layer28"](int(sys.argv[2])))
