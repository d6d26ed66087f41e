#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Prints a monitor as JSON: reader.py ROOT/NAME, or reader.py SOCKET NAME.

It is written from docs/layout.md alone, to show that the page is enough. Python has no acquire
barrier, so on arm64 it is right only for a monitor that is at rest.
"""
import ctypes
import json
import mmap
import os
import socket
import struct
import sys

MAPS = ("meta", "health", "profile", "samples", "deltas", "cgroups", "census")
BLOCK, SLOT, COUNT = 4096, 704, 5


def get(layout, data, offset):
    values = struct.unpack_from("<" + layout, data, offset)
    return values if len(values) > 1 else values[0]


def load(shared, kind, offset):
    # In one native load, so that a head or sequence cannot tear.
    return memoryview(shared).cast(kind)[offset // struct.calcsize(kind)]


def text(field):
    return field.partition(b"\0")[0].decode(errors="replace")


def share(fd, size):
    return mmap.mmap(fd, size, mmap.MAP_SHARED, mmap.PROT_READ)


def open_pin(path):
    name = ctypes.create_string_buffer(os.fsencode(path))
    attribute = struct.pack("<QQ", ctypes.addressof(name), 0)
    number = {"x86_64": 321, "aarch64": 280}[os.uname().machine]
    fd = ctypes.CDLL(None, use_errno=True).syscall(number, 7, attribute, len(attribute))
    if fd < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
    return fd


class Monitor:
    def __init__(self, path, name=None):
        self.name, self.tables = name, {}
        if name:
            self.agent = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            self.agent.connect(path)
        fds = self.ask(1) if name else [open_pin(f"{path}/{pin}") for pin in MAPS]
        if get("8sI", share(fds[0], 12), 0) != (b"perfpin\0", 1):
            sys.exit("not a monitor of ABI 1")
        shared = share(fds[0], 11280)
        while True:
            sequence, meta = load(shared, "I", 12), shared[:]
            if sequence % 2 == 0 and sequence == load(shared, "I", 12):
                break
        self.epoch, readers = get("q", meta, 40), get("I", meta, 5108)
        directory = "owner" if readers == 0xFFFFFFFF else f"group-{readers}"
        self.cache = f"{text(meta[296:808])}/{directory}"
        self.banks, self.blocks, self.slots = get("3I", meta, 816)
        events, counters, cgroups = get("3I", meta, 832)
        self.events = [text(get("96s", meta, 848 + 176 * i)) for i in range(events)]
        self.counters = [text(get("96s", meta, 2256 + 176 * i)) for i in range(counters)]
        self.delta = 8 * (1 + counters) if counters else 0
        slots = self.slots * self.banks
        sizes = (512 * self.banks, BLOCK * self.blocks * self.banks, 32 * slots,
                 self.delta * slots or 8, SLOT * (1 + cgroups), 64)
        self.health, self.profile, self.samples, self.deltas, self.cgroups, self.census = map(
            share, fds[1:], sizes)

    def ask(self, operation, file=b""):
        self.agent.send(struct.pack("<IIi4x64s40s", 1, operation, 0, self.name.encode(), file))
        reply, fds, _, _ = socket.recv_fds(self.agent, 120, len(MAPS))
        if error := -get("i", reply, 8):
            raise OSError(error, os.strerror(error), self.name)
        return fds

    def table(self, file):
        inode, size, mtime, ctime, device, generation = get("4Q2I", file, 0)
        key = "-".join(f"{n:x}" for n in (device, inode, generation, size, mtime, ctime))
        try:
            with open(self.ask(4, file)[0] if self.name else f"{self.cache}/{key}", "rb") as source:
                header, *lines = source.read().split(b"\n")
        except FileNotFoundError:
            return []
        if header.split()[:3] != [b"perfpin-symbols", b"1", key.encode()]:
            return []
        rows = (line.split(b" ", 2) for line in reversed(lines) if line and not line.startswith(b"#"))
        return [(int(start, 16), int(size, 16), name) for start, size, name in rows]

    def frame(self, records, position, frame):
        kind, location = divmod(frame, 1 << 60)
        if kind != 1:
            return {2: f"{location:#x}", 3: f"[vdso]+{location:#x}"}.get(kind, "[unknown]")
        ref, offset = divmod(location, 1 << 36)
        record = records[follow(position, ref, 24)]
        file = record[8:48]
        if file not in self.tables:
            self.tables[file] = self.table(file)
        for start, size, name in self.tables[file]:
            if start <= offset < start + size:
                return text(name.replace(b"\0", b"\n"))
        return f"{os.path.basename(text(record[48:]))}+{offset:#x}"

    def records(self, bank):
        head, records = load(self.health, "Q", 512 * bank + 24), {}
        for start in range(0, head, BLOCK)[-self.blocks:]:
            base = BLOCK * (bank * self.blocks + start // BLOCK % self.blocks)
            block, at = self.profile[base:base + BLOCK], 24
            if load(self.profile, "Q", base) != start:
                continue
            while at < min(BLOCK, head - start) and (size := get("H", block, at)):
                records[start + at] = block[at:at + size]
                at += size
        return records

    def key(self, records, position):
        """What a count record stands for. Raises KeyError if a part has been overwritten."""
        process, event, callers, leaf = get("IB7xI8xQ", records[position], 8)
        process = follow(position, process)
        cgroup = follow(process, get("I", records[process], 4))
        stack = [self.frame(records, position, leaf)] if leaf else []
        if callers:
            at = follow(position, callers)
            frames = struct.unpack_from(f"<{get('I', records[at], 4)}Q", records[at], 8)
            stack += [self.frame(records, at, frame) for frame in frames]
        return {"comm": text(records[process][24:40]), "cgroup": text(records[cgroup][16:]),
                "event": self.events[event], "stack": stack}

    def read_bank(self, bank, result):
        head = load(self.health, "Q", 512 * bank + 8)
        samples, deltas = (ring[size * self.slots * bank:size * self.slots * (bank + 1)]
                           for ring, size in ((self.samples, 32), (self.deltas, self.delta)))
        oldest = max(0, load(self.health, "Q", 512 * bank + 8) - self.slots + 1)
        # After the samples, so that it has the record of each.
        records, keys = self.records(bank), {}
        for position, record in records.items():
            if get("H", record, 2) == COUNT:
                try:
                    keys[position] = self.key(records, position)
                except KeyError:
                    continue
                result["total"] += get("Q", record, 40)
        result["lost"] += head
        for slot in (position % self.slots for position in range(oldest, head)):
            time, period, record, pid, tid = get("3Q2I", samples, 32 * slot)
            if record not in keys:
                continue
            counters = {}
            for i, name in enumerate(self.counters):
                value = get("Q", deltas, self.delta * slot + 8 * (1 + i))
                counters[name] = None if value >> 63 else value
            result["lost"] -= 1
            result["samples"].append({
                "time_ns": time + self.epoch, "cpu": get("I", self.health, 512 * bank + 56),
                "pid": pid, "tid": tid, "period": period, "counters": counters, **keys[record]})

    def cpu_by_cgroup(self):
        slots, since = {}, 0
        while True:
            sequence = load(self.census, "Q", 0)
            for i in range(1, load(self.census, "Q", 8) + 1):
                if load(self.cgroups, "Q", SLOT * i) >= since:
                    slots[i] = self.cgroups[SLOT * i:SLOT * (i + 1)]
            if sequence % 2 == 0 and sequence == load(self.census, "Q", 0):
                break
            since = sequence
        children, totals = {}, {}
        for i, slot in slots.items():
            children.setdefault(get("I", slot, 48), []).append(i)

        def visit(i, above):
            path = os.path.join(above, text(slots[i][448:]))
            below = sum(visit(child, path) for child in children.get(i, []))
            totals[path] = get("Q", slots[i], 64) + get("Q", slots[i], 248) + below
            return totals[path]

        for root in children.get(0, []):
            visit(root, "/")
        return totals


def follow(position, ref, bits=32):
    return position - 8 * ((position // 8 - ref) % (1 << bits))


if __name__ == "__main__":
    monitor = Monitor(*sys.argv[1:])
    result = {"samples": [], "lost": 0, "total": 0, "cgroups": monitor.cpu_by_cgroup()}
    for bank in range(monitor.banks):
        monitor.read_bank(bank, result)
    result["samples"].sort(key=lambda sample: sample["time_ns"])
    print(json.dumps(result))
