# SPDX-License-Identifier: MIT
"""A client of the agent's socket for tenants that shares no code with perfpin.

tenant.py all SOCKET      tries every operation; writes each reply, unpacked, and names those that worked
tenant.py stall SOCKET    leaves connections idle and replies unread, until it is killed
tenant.py lend SOCKET     lets a child use its connection; prints the outcome
tenant.py keep SOCKET     keeps a reply after its connection; prints its size before and after
tenant.py unpack          unpacks the snapshot on its standard input
"""
import fcntl
import os
import signal
import socket
import struct
import sys
import time
import zlib

MESSAGE = struct.Struct("<IIiI64s40s")
VIEW, BURST = 13, 14
ENOKEY = 126
HEADER_SIZE = 512


def connect():
    peer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    peer.connect(sys.argv[2])
    return peer


def send(peer, operation, argument=b"", token=0):
    peer.send(MESSAGE.pack(1, operation, 0, token, b"" if operation == 2 else b"default", argument))


def receive(peer):
    reply, fds, _, _ = socket.recv_fds(peer, MESSAGE.size, 16)
    if not reply:
        raise ConnectionResetError
    return reply, MESSAGE.unpack(reply)[2], MESSAGE.unpack(reply)[3], fds


def ask(peer, operation, argument=b""):
    send(peer, operation, argument)
    reply, error, token, fds = receive(peer)
    if error == -ENOKEY:
        send(peer, operation, argument, token)
        reply, error, token, fds = receive(peer)
    return reply, error, fds


def unpack(data):
    """Returns a snapshot's header and sections, followed by those of the snapshots within it."""
    if not data.startswith(b"PERFSNAP"):
        return data
    sections = zlib.decompress(data[HEADER_SIZE:])
    unpacked, at = data[:HEADER_SIZE] + sections, 0
    while at < len(sections):
        _, size, count = struct.unpack_from("<IIQ", sections, at)
        content = sections[at + 16 : at + 16 + size * count]
        unpacked += unpack(content) if content.startswith(b"PERFSNAP") else b""
        at += 16 + size * count
    return unpacked


def try_all():
    worked = set()
    for operation in range(32):
        arguments = [struct.pack("<I", store) for store in range(4)]
        if operation in (VIEW, BURST):
            arguments = [struct.pack("<Q", 300_000_000 if operation == BURST else 0)]
        for argument in arguments:
            with connect() as peer:
                reply, error, fds = ask(peer, operation, argument)
                sys.stdout.buffer.write(reply)
                for fd in fds:
                    assert os.readlink(f"/proc/self/fd/{fd}").startswith("/memfd:")
                    sys.stdout.buffer.write(unpack(os.pread(fd, 1 << 26, 0)))
                if not error or fds:
                    worked.add(operation)
    print(*sorted(worked), file=sys.stderr)


def stall():
    peers = [connect() for _ in range(600)]
    for _ in range(24):
        peers.append(connect())
        send(peers[-1], VIEW)
        send(peers[-1], VIEW, token=receive(peers[-1])[2])
    print("stalled", flush=True)
    signal.pause()


def lend():
    peer = connect()
    send(peer, VIEW)
    token = receive(peer)[2]
    if not os.fork():
        send(peer, VIEW, token=token)
        os._exit(0)
    os.wait()
    try:
        print("error", receive(peer)[1])
    except ConnectionResetError:
        print("dropped")


def keep():
    with connect() as peer:
        fd = ask(peer, VIEW)[2][0]
        before = os.fstat(fd).st_size
        assert fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
        assert not os.access(f"/proc/self/fd/{fd}", os.W_OK)
    deadline = time.monotonic() + 120
    while os.fstat(fd).st_size and time.monotonic() < deadline:
        time.sleep(0.02)
    print(before > HEADER_SIZE, os.fstat(fd).st_size)


if sys.argv[1] == "unpack":
    sys.stdout.buffer.write(unpack(sys.stdin.buffer.read()))
else:
    {"all": try_all, "stall": stall, "lend": lend, "keep": keep}[sys.argv[1]]()
