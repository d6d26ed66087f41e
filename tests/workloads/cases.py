# SPDX-License-Identifier: MIT
"""cases.py CASE [NUMBER]: Python whose stacks are known.

Most cases cause page faults in touch(), so a monitor of page faults gets an exact number of samples.
"""
import _thread
import mmap
import os
import sys
import time

PAGES = 100


def print_own_stack(frame):
    """Prints the stack as perfpin should give it for the faults of this call of touch()."""
    names = []
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        line = frame.f_lineno + (0 if names else 3)
        names.insert(0, f"{name[:492]}{'...' * (len(name) > 492)} ({os.path.basename(code.co_filename)}:{line})")
        frame = frame.f_back
    del names[256:-256]
    os.write(1, (";".join(names) + "\n").encode())


def touch(pages=PAGES):
    if sys.argv[1] == "everything":
        print_own_stack(sys._getframe())
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE)
    for page in range(pages):
        memory[page * mmap.PAGESIZE] = 1
    memory.close()
    return 0


def spin(rounds):
    total = 0
    for i in range(rounds):
        total += i * i
    return total


def heavy():
    for _ in range(12):
        spin(10000)


def light():
    for _ in range(4):
        spin(10000)


def split(milliseconds):
    """Prints the share of heavy() in the CPU time, in tenths of a percent.

    A virtual CPU that stalls takes no samples while its clock goes on, so this is the median round's.
    Reading the clock can cause a context switch, so a round is much longer than one of those.
    """
    shares, total = [], 0
    while total < milliseconds / 1000:
        start = time.thread_time()
        heavy()
        middle = time.thread_time()
        light()
        spent = time.thread_time() - start
        shares.append((middle - start) / spent)
        total += min(spent, 0.04)
    print(round(1000 * sorted(shares)[len(shares) // 2]))


class Shape:
    def __init__(self):
        touch()

    def area(self):
        def inner():
            touch()

        inner()


def by_key(item):
    return touch()


def sorts():
    sorted([0], key=by_key)


def qsorts():
    import ctypes

    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda a, b: touch())
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)


def produce():
    yield touch()


def consume():
    return list(produce())


async def leaf_task():
    touch()


async def outer_task():
    await leaf_task()


def awaits():
    try:
        outer_task().send(None)
    except StopIteration:
        pass


def catcher():
    try:
        yield
    except KeyError:
        touch()
    yield


def delegator():
    yield from catcher()


def throws():
    generator = delegator()
    next(generator)
    generator.throw(KeyError())


def café():
    計算()


def 計算():
    𠀀()


def 𠀀():
    touch()


def far_line():
    # The call is far enough from the function's start to need the long forms of every line table.
    source = "def long_function():\n" + "    a = [1, 2]\n" * 300 + "\n" * 700 + "    touch()\n"
    scope = {"touch": touch}
    exec(compile(source, "/" + "directory/" * 150 + "générée.py", "exec"), scope)
    scope["long_function"]()


class Path(str):
    pass


def long_name():
    scope = {"touch": touch}
    exec(compile("def " + "n" * 600 + "(): touch()", Path("long.py"), "exec"), scope)
    scope["n" * 600]()


def descend(depth):
    return descend(depth - 1) if depth else touch()


def descend_in_c(depth):
    return sum(map(descend_in_c, [depth - 1])) if depth else touch()


def deep():
    descend(100)


def deeper():
    descend(900)


def deep_in_c():
    descend_in_c(200)


def in_thread(function, *arguments):
    """Returns a lock that is released when the function has returned."""
    done = _thread.allocate_lock()
    done.acquire()

    def run():
        function(*arguments)
        done.release()

    _thread.start_new_thread(run, ())
    return done


def first_worker():
    touch()


def second_worker():
    touch()


def reads_without_gil():
    # The kernel faults the pages in while the thread has given up the GIL.
    with open("/dev/zero", "rb", buffering=0) as zeros:
        zeros.readinto(mmap.mmap(-1, PAGES * mmap.PAGESIZE))


def threads():
    for done in [in_thread(f) for f in (first_worker, second_worker, reads_without_gil)]:
        done.acquire()


def child():
    touch()
    os._exit(0)


def forks():
    os.waitpid(os.fork() or child(), 0)


def shapes():
    Shape().area()


def everything():
    for case in shapes, sorts, consume, awaits, throws, café, far_line, long_name:
        case()
    for case in deep, deeper, deep_in_c, forks, threads:
        case()


def churn(rounds):
    """Makes, runs and frees code. A function's number gives its file and its line."""
    for n in range(rounds):
        scope = {"touch": touch}
        source = "\n" * (n % 7) + f"def inner{n:07}(): touch(20)\n"
        source += f"def outer{n:07}(): sorted([0], key=lambda _: inner{n:07}())"
        exec(compile(source, f"made{n // 2:07}.py", "exec"), scope)
        scope[f"outer{n:07}"]()
        scope.clear()


def overwrite(start, old, new):
    """Replaces the first word from start on that is old."""
    import ctypes

    words = (ctypes.c_size_t * 24).from_address(start)
    words[list(words).index(old)] = new


def misnamed():
    touch()


def unlinked(make_link):
    import ctypes

    # From 3.11 a frame object points to the interpreter's frame in its second field.
    mine, callers = (
        ctypes.c_size_t.from_address(id(frame) + object.__basicsize__ + 8).value
        for frame in (sys._getframe(0), sys._getframe(1))
    )
    overwrite(mine, callers, make_link(mine))
    touch()
    overwrite(mine, make_link(mine), callers)


def corrupts():
    # These bytes are laid out like a compact ASCII string, but for their type.
    secret = b"\xe4\0\0\0" + b"".join([b"SEC", b"RET"]) * 30
    code = misnamed.__code__
    names = code.co_name, code.co_qualname
    for name in names:
        overwrite(id(code), id(name), id(secret))
    misnamed()
    for name in names:
        overwrite(id(code), id(secret), id(name))
    for make_link in (lambda mine: mine), (lambda mine: 8), (lambda mine: id(secret) + 32):
        unlinked(make_link)


def sleeper():
    time.sleep(1000)  # line: sleep


def reader(pipe):
    os.read(pipe, 1)  # line: read


def blocks(sleepers):
    for _ in range(sleepers):
        in_thread(sleeper)
    done = in_thread(reader, os.pipe()[0])
    time.sleep(0.2)
    print("blocked", flush=True)
    done.acquire()  # line: acquire


def napper():
    time.sleep(0.001)  # line: nap


def contends(naps):
    """After each nap the thread waits for the GIL, which the main thread keeps for 5 ms."""
    done = in_thread(lambda: [napper() for _ in range(naps)])
    while done.locked():
        spin(1000)


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
