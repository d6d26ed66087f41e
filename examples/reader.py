#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Reads a monitor without libperfpin and without privilege, and prints lines of JSON.

It needs only Python's standard library, and follows docs/layout.md section by section. Python has
no acquire barrier, so on arm64 it can misread a monitor that is being written.
"""
import argparse
import bisect
import contextlib
import ctypes
import errno
import itertools
import json
import mmap
import os
import socket
import struct
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

MAPS = ("meta", "health", "profile", "samples", "deltas", "cgroups", "census")
META_SIZE, HEALTH_SIZE, BLOCK_SIZE, SAMPLE_SIZE, SLOT_SIZE = 11280, 512, 4096, 32, 704
COUNT_RECORD = 5
FILE_FRAME, ANON_FRAME, VDSO_FRAME, KERNEL_FRAME, OMITTED_FRAME = 1, 2, 3, 4, 6
ASK_MAPS, ASK_NEXT_NAME, ASK_KERNEL_SYMBOLS, ASK_FILE_SYMBOLS = 1, 2, 3, 4
ENCODINGS = ("utf-8", "latin-1", "utf-16-le", "utf-32-le", "utf-8")
JVM_CLASS = 4
POLL_SECONDS = 0.1

Json = dict[str, Any]


def number(data: bytes, offset: int, size: int) -> int:
    return int.from_bytes(data[offset:offset + size], "little")


def text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="backslashreplace")


def load(shared: mmap.mmap, offset: int, kind: Literal["I", "Q"] = "Q") -> int:
    """Reads a word that may be changing in one aligned load, so that it cannot tear."""
    return memoryview(shared).cast(kind)[offset // struct.calcsize(kind)]


def share(fd: int, size: int) -> mmap.mmap:
    return mmap.mmap(fd, size, mmap.MAP_SHARED, mmap.PROT_READ)


class Pins:
    """Finds monitors on the bpffs, and their symbols in the cache."""

    def __init__(self, root: str) -> None:
        self.root = root

    def names(self) -> Iterator[str]:
        for name in sorted(os.listdir(self.root)):
            if not name.startswith("_") and os.access(f"{self.root}/{name}/meta", os.R_OK):
                yield name

    def open_maps(self, name: str) -> list[int]:
        directory, fds = f"{self.root}/{name}", []
        inode = os.stat(directory).st_ino
        try:
            for pin in MAPS:
                fds.append(self.open_pin(f"{directory}/{pin}"))
            if os.stat(directory).st_ino != inode:
                raise FileNotFoundError(errno.ENOENT, "the monitor has just been replaced", name)
        except OSError:
            for fd in fds:
                os.close(fd)
            raise
        return fds

    @staticmethod
    def open_pin(path: str) -> int:
        name = ctypes.create_string_buffer(os.fsencode(path))
        # No flags: a descriptor that is opened with BPF_F_RDONLY cannot be mapped.
        attribute = struct.pack("<QQ", ctypes.addressof(name), 0)
        bpf, obj_get = {"x86_64": 321, "aarch64": 280}[os.uname().machine], 7
        fd: int = ctypes.CDLL(None, use_errno=True).syscall(bpf, obj_get, attribute, len(attribute))
        if fd < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
        return fd

    def open_symbols(self, monitor: "Monitor", file: bytes | None) -> int:
        return os.open(f"{monitor.cache}/{file_key(file) if file else 'kernel'}", os.O_RDONLY)


class Agent:
    """Gets the same from the agent's socket."""

    def __init__(self, path: str) -> None:
        self.path = path

    def ask(self, operation: int, name: str, file: bytes = b"") -> tuple[str, list[int]]:
        # A connection for each request goes on working when the agent is restarted.
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as agent:
            agent.connect(self.path)
            agent.send(struct.pack("<II8x64s40s", 1, operation, name.encode(), file))
            reply, fds, _, _ = socket.recv_fds(agent, 120, len(MAPS))
        error = -struct.unpack_from("<i", reply, 8)[0] if reply else errno.ECONNRESET
        if error:
            raise OSError(error, os.strerror(error), name)
        return text(reply[16:80]), fds

    def names(self) -> Iterator[str]:
        name = ""
        while True:
            try:
                name = self.ask(ASK_NEXT_NAME, name)[0]
            except FileNotFoundError:
                if not os.path.exists(self.path):
                    raise
                return
            yield name

    def open_maps(self, name: str) -> list[int]:
        return self.ask(ASK_MAPS, name)[1]

    def open_symbols(self, monitor: "Monitor", file: bytes | None) -> int:
        operation = ASK_FILE_SYMBOLS if file else ASK_KERNEL_SYMBOLS
        return self.ask(operation, monitor.name, file or b"")[1][0]


def file_key(file: bytes) -> str:
    inode, size, mtime_ns, ctime_ns, device, generation = struct.unpack("<4Q2I", file)
    return "-".join(f"{n:x}" for n in (device, inode, generation, size, mtime_ns, ctime_ns))


class Symbols:
    """One file's functions, which are sorted by their start."""

    def __init__(self, fd: int, key: str) -> None:
        with open(fd, "rb") as source:
            header, *lines = source.read().split(b"\n")
        if header.split()[:3] != [b"perfpin-symbols", b"1", key.encode()]:
            lines = []
        rows = [line.split(b" ", 2) for line in lines if line and not line.startswith(b"#")]
        self.starts = [int(row[0], 16) for row in rows]
        self.ends = [start + int(row[1], 16) for start, row in zip(self.starts, rows)]
        self.reaches: list[int] = list(itertools.accumulate(self.ends, max))
        self.names = [row[2] for row in rows]

    def find(self, offset: int) -> str | None:
        for i in reversed(range(bisect.bisect_right(self.starts, offset))):
            if offset < self.ends[i]:
                return text(self.names[i].replace(b"\0", b"\n"))
            if offset >= self.reaches[i]:
                break
        return None


class Overwritten(Exception):
    """The writer has reused the block that held a record."""


class Record(NamedTuple):
    monitor: "Monitor"
    bank: int
    position: int
    data: bytes

    @property
    def value(self) -> int:
        return number(self.data, 4, 4)

    def words(self) -> list[int]:
        return [word for word, in struct.iter_unpack("<Q", self.data[8:])]

    def follow(self, ref: int, bits: int = 32) -> "Record":
        distance = 8 * ((self.position // 8 - ref) % (1 << bits))
        return self.monitor.record(self.bank, self.position - distance)


def name_frame(holder: Record, frame: int) -> str:
    kind, location = divmod(frame, 1 << 60)
    if kind == KERNEL_FRAME:
        return holder.monitor.find_symbol(None, location) or f"[kernel]+{location:#x}"
    if kind == VDSO_FRAME:
        size = int(holder.monitor.boot_id.replace("-", "")[:16], 16)
        return (holder.monitor.find_symbol(struct.pack("<8xQ24x", size), location)
                or f"[vdso]+{location:#x}")
    if kind == FILE_FRAME:
        ref, offset = divmod(location, 1 << 36)
        file = holder.follow(ref, 24).data
        return (holder.monitor.find_symbol(file[8:48], offset)
                or f"{os.path.basename(text(file[48:]))}+{offset:#x}")
    if kind == ANON_FRAME:
        return f"[anon]+{location:#x}"
    return "[truncated]" if kind == OMITTED_FRAME else "[unresolved]"


def native_stack(count: Record, leaf: int, ref: int) -> list[str]:
    stack, callers = [name_frame(count, leaf)] if leaf else [], count
    while ref:
        callers = callers.follow(ref)
        words = callers.words()
        stack += [name_frame(callers, frame) for frame in words[:callers.value]]
        # A deep stack has a link after the frames.
        ref = words[callers.value] % (1 << 32) if len(words) > callers.value else 0
    return stack


def runtime_name(record: Record) -> str:
    name, at = "", 16
    while at < len(record.data):
        size, encoding, cut = struct.unpack_from("<HBB", record.data, at)
        piece = record.data[at + 4:at + 4 + size].decode(ENCODINGS[encoding], "replace")
        piece = ("{}", "...{}", "{}...")[cut].format(piece)
        name += piece.replace("/", ".") + "." if encoding == JVM_CLASS else piece
        at += (4 + size + 7) // 8 * 8
    return name


def runtime_frame(holder: Record, frame: int) -> Json:
    function = holder.follow(frame >> 40, 24) if frame >> 40 else None
    source = function.follow(function.value) if function and function.value else None
    return {"function": function and runtime_name(function),
            "file": source and runtime_name(source), "line": frame >> 16 & 0xFFFFFF}


def runtime_stack(count: Record) -> list[Json]:
    """The frames of Python, Java or JavaScript."""
    ref, leaf = struct.unpack("<IQ", count.data[-12:])
    if not count.data[15] or leaf == (1 << 64) - 1:
        return []
    stack, callers = [runtime_frame(count, leaf)], count
    while ref:
        callers = callers.follow(ref)
        stack += [runtime_frame(callers, frame) for frame in callers.words()]
        ref = callers.value
    return stack


def describe(count: Record) -> Json:
    """What a count record stands for. The stacks begin with the innermost frame."""
    ref, event, kernel_ref, user_ref, kernel_leaf, user_leaf = struct.unpack_from(
        "<IB3xIIQQ", count.data, 8)
    process = count.follow(ref)
    return {"event": count.monitor.events[event], "cpu": count.monitor.cpus[count.bank],
            "pid": number(process.data, 16, 4), "comm": text(process.data[24:40]),
            "cgroup": text(process.follow(process.value).data[16:]),
            "kernel": native_stack(count, kernel_leaf, kernel_ref),
            "user": native_stack(count, user_leaf, user_ref), "runtime": runtime_stack(count)}


class Monitor:
    def __init__(self, access: Pins | Agent, name: str) -> None:
        self.access, self.name = access, name
        self.symbols: dict[bytes | None, Symbols] = {}
        fds = access.open_maps(name)
        try:
            self.map_meta(fds[0])
            slots = self.slots * self.banks
            sizes = (HEALTH_SIZE * self.banks, BLOCK_SIZE * self.blocks * self.banks,
                     SAMPLE_SIZE * slots, self.deltas_size * slots or 8,
                     SLOT_SIZE * (1 + self.max_cgroups), 64)
            self.health, self.profile, self.samples, self.deltas, self.cgroups, self.census = map(
                share, fds[1:], sizes)
        finally:
            for fd in fds:
                os.close(fd)
        self.cpus: list[int] = [load(self.health, HEALTH_SIZE * bank + 56, "I")
                                for bank in range(self.banks)]
        self.positions = [0] * self.banks

    def map_meta(self, fd: int) -> None:
        if share(fd, 12)[:] != b"perfpin\0\1\0\0\0":
            raise OSError(errno.EPROTO, "not a monitor of ABI version 1", self.name)
        self.meta = share(fd, META_SIZE)
        while True:
            sequence, meta = load(self.meta, 12, "I"), self.meta[:]
            if sequence % 2 == 0 and sequence == load(self.meta, 12, "I"):
                break
        self.epoch_offset_ns: int = struct.unpack_from("<q", meta, 40)[0]
        self.boot_id = text(meta[192:232])
        self.banks, self.blocks, self.slots, events, counters, self.max_cgroups = (
            number(meta, offset, 4) for offset in (816, 820, 824, 832, 836, 840))
        self.events = [text(meta[848 + 176 * i:][:96]) for i in range(events)]
        self.counters = [text(meta[2256 + 176 * i:][:96]) for i in range(counters)]
        self.deltas_size = 8 * (1 + counters) if counters else 0
        self.window_ns, readers = number(meta, 5096, 8), number(meta, 5108, 4)
        directory = "owner" if readers == 0xFFFFFFFF else f"group-{readers}"
        self.cache = f"{text(meta[296:808])}/{directory}"

    def has_stopped(self) -> bool:
        return load(self.meta, 16, "I") == 0

    def find_symbol(self, file: bytes | None, offset: int) -> str | None:
        """Looks in a file, or without one in the kernel. A later sync can bring a missing file."""
        if file not in self.symbols:
            try:
                fd = self.access.open_symbols(self, file)
            except (FileNotFoundError, ConnectionError):
                return None
            self.symbols[file] = Symbols(fd, file_key(file) if file else self.boot_id)
        return self.symbols[file].find(offset)

    def record(self, bank: int, position: int) -> Record:
        number_of_block, offset = divmod(position, BLOCK_SIZE)
        block = BLOCK_SIZE * (bank * self.blocks + number_of_block % self.blocks)
        at = block + offset
        data = self.profile[at:at + number(self.profile[at:at + 2], 0, 2)]
        if load(self.profile, block) != position - offset:
            raise Overwritten
        return Record(self, bank, position, data)

    def records(self, bank: int) -> Iterator[Record]:
        head = load(self.health, HEALTH_SIZE * bank + 24)
        for start in range(0, head, BLOCK_SIZE)[-self.blocks:]:
            position, end = start + 24, min(start + BLOCK_SIZE, head)
            with contextlib.suppress(Overwritten):
                while position < end and (record := self.record(bank, position)).data:
                    yield record
                    position += len(record.data)

    def read_counts(self) -> Iterator[Json]:
        """The profile, as counts by window, process and stack. Those of the open window grow."""
        for record in itertools.chain.from_iterable(map(self.records, range(self.banks))):
            if number(record.data, 2, 2) == COUNT_RECORD:
                with contextlib.suppress(Overwritten):
                    yield {"time_ns": record.value * self.window_ns + self.epoch_offset_ns,
                           "count": number(record.data, 40, 8),
                           "weight": number(record.data, 48, 8), **describe(record)}

    def sample(self, bank: int, position: int) -> Json:
        slot = bank * self.slots + position % self.slots
        sample = self.samples[SAMPLE_SIZE * slot:SAMPLE_SIZE * (slot + 1)]
        deltas = self.deltas[self.deltas_size * slot:self.deltas_size * (slot + 1)]
        if position + self.slots <= load(self.health, HEALTH_SIZE * bank + 8):
            raise Overwritten
        time_ns, period, record, _, tid = struct.unpack("<3Q2I", sample)
        counters = {name: None if delta >> 63 else delta
                    for name, (delta,) in zip(self.counters, struct.iter_unpack("<Q", deltas[8:]))}
        return {"time_ns": time_ns + self.epoch_offset_ns, "tid": tid, "period": period,
                "counters": counters, **describe(self.record(bank, record))}

    def read_samples(self) -> Iterator[Json]:
        """The samples since the last call, CPU by CPU, and how many of them were lost."""
        for bank, start in enumerate(self.positions):
            head = load(self.health, HEALTH_SIZE * bank + 8)
            self.positions[bank], lost = head, head - start
            for position in range(max(start, head - self.slots), head):
                with contextlib.suppress(Overwritten):
                    yield self.sample(bank, position)
                    lost -= 1
            if lost:
                yield {"cpu": self.cpus[bank], "lost": lost}

    def copy_slots(self) -> dict[int, bytes]:
        slots, since = {}, 0
        while True:
            sequence = load(self.census, 0)
            for i in range(1, load(self.census, 8) + 1):
                if load(self.cgroups, SLOT_SIZE * i) >= since:
                    slots[i] = self.cgroups[SLOT_SIZE * i:SLOT_SIZE * (i + 1)]
            if sequence % 2 == 0 and sequence == load(self.census, 0):
                return slots
            since = sequence

    def read_cgroups(self) -> Iterator[Json]:
        """Each cgroup's CPU time, with that of its descendants."""
        slots, children = self.copy_slots(), defaultdict(list)
        for i, slot in slots.items():
            children[number(slot, 48, 4)].append(i)
        totals: dict[str, int] = {}

        def add_up(i: int, parent: str) -> int:
            path = os.path.join(parent, text(slots[i][448:]))
            below = sum(add_up(child, path) for child in children[i])
            totals[path] = number(slots[i], 64, 8) + number(slots[i], 248, 8) + below
            return totals[path]

        for root in children[0]:
            add_up(root, "/")
        return ({"path": path, "cpu_ns": totals[path]} for path in sorted(totals))


def follow(monitor: Monitor) -> Iterator[Json]:
    """Gives samples without end. After `stop`, it goes on with the next monitor of that name."""
    while True:
        # This is read before the rings, so that the monitor's last samples are not missed.
        has_stopped = monitor.has_stopped()
        yield from monitor.read_samples()
        time.sleep(POLL_SECONDS)
        if has_stopped:
            with contextlib.suppress(FileNotFoundError, ConnectionError):
                monitor = Monitor(monitor.access, monitor.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("list", "counts", "samples", "follow", "cgroups"))
    parser.add_argument("name", nargs="?", default="default", help="the monitor")
    parser.add_argument("--root", default=os.environ.get("PERFPIN_ROOT", "/run/perfpin"))
    parser.add_argument("--socket", help="read through the agent that listens there")
    options = parser.parse_args()
    access: Pins | Agent = Agent(options.socket) if options.socket else Pins(options.root)
    lines: Iterator[Json]
    if options.what == "list":
        lines = ({"name": name} for name in access.names())
    else:
        read = {"counts": Monitor.read_counts, "samples": Monitor.read_samples, "follow": follow,
                "cgroups": Monitor.read_cgroups}[options.what]
        lines = read(Monitor(access, options.name))
    for line in lines:
        print(json.dumps(line), flush=options.what == "follow")


if __name__ == "__main__":
    try:
        main()
    except OSError as failure:
        sys.exit(f"reader.py: {failure}")
