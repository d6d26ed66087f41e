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


def interruptions(seconds):
    """Watches the clock, and returns the µs that interrupts take from a second, in its quieter tenths."""
    tenths = []
    for _ in range(10 * seconds):
        began = before = time.perf_counter_ns()
        lost = away = 0
        while before - began - away < 100_000_000:
            now = time.perf_counter_ns()
            # In so long a gap another task has had the CPU.
            if now - before > 300_000:
                away += now - before
            elif now - before > 1000:
                lost += now - before
            before = now
        tenths.append(lost)
    return sorted(tenths)[len(tenths) // 4] / 100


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
