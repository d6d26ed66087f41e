# SPDX-License-Identifier: MIT
"""layers.py COUNT: causes COUNT page faults under 30 different frames, and prints the ns for each."""
import mmap
import sys
import time


def layer0(count):
    memory = mmap.mmap(-1, count * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    began = time.perf_counter_ns()
    for offset in range(0, len(memory), mmap.PAGESIZE):
        memory[offset] = 1
    return (time.perf_counter_ns() - began) / count


source = "".join(f"def layer{i + 1}(count):\n    return layer{i}(count)\n" for i in range(28))
exec(compile(source, __file__, "exec"))
print(globals()["layer28"](int(sys.argv[1])))
