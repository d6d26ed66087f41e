# SPDX-License-Identifier: MIT
"""deadlock.py WORKERS: two threads deadlock beside idle workers, one of them deep in recursion."""
import sys
import threading

left, right = threading.Lock(), threading.Lock()
each_holds_one = threading.Barrier(2)


def take_both(first, second):
    with first:
        each_holds_one.wait()
        second.acquire()


def left_then_right():
    take_both(left, right)


def right_then_left(levels):
    return right_then_left(levels - 1) if levels > 1 else take_both(right, left)


def wait_for_work():
    threading.Event().wait()


for _ in range(int(sys.argv[1])):
    threading.Thread(target=wait_for_work).start()
threading.Thread(target=left_then_right).start()
threading.Thread(target=right_then_left, args=(300,)).start()
