# SPDX-License-Identifier: MIT
"""receiver.py DIRECTORY [PORT [CERTIFICATE KEY]]: a profile store on loopback, for push.bats.

It writes its port to DIRECTORY/port. Each request takes the first line of DIRECTORY/script, which
says how to treat it: a status with an optional Retry-After, "partial", "stall", "reset", or "mute",
which keeps the request but never answers. With no line left, it accepts. It saves what it keeps as
DIRECTORY/N.body, and logs "N TIME TREATMENT PATH DIGEST" in DIRECTORY/log.
"""
import gzip
import hashlib
import http.server
import os
import pathlib
import socket
import ssl
import struct
import sys
import threading
import time

directory = pathlib.Path(sys.argv[1])
lock = threading.Lock()


def next_treatment():
    script = directory / "script"
    lines = script.read_text().splitlines() if script.exists() else []
    if lines:
        script.write_text("".join(line + "\n" for line in lines[1:]))
    return lines[0].split() if lines else ["200"]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:
            return
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        with lock:
            treatment, *retry_after = next_treatment()
            log = directory / "log"
            number = len(log.read_text().splitlines())
            if treatment in ("200", "mute", "partial"):
                (directory / f"{number}.body").write_bytes(body)
            (directory / "headers").write_text(str(self.headers))
            with log.open("a") as out:
                print(number, int(time.time() * 1000), treatment, self.path,
                      hashlib.sha256(body).hexdigest(), file=out)
        if treatment in ("stall", "mute"):
            self.rfile.read(1)
        if treatment in ("stall", "mute", "reset"):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return
        # An ExportProfilesServiceResponse with one rejected profile.
        answer = {"200": b"", "partial": b"\x0a\x0b\x08\x01\x12\x07too old"}.get(treatment, b"no\n")
        self.send_response(200 if treatment == "partial" else int(treatment))
        for seconds in retry_after:
            self.send_header("Retry-After", seconds)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *arguments):
        pass


(directory / "log").touch()
server = http.server.ThreadingHTTPServer(("127.0.0.1", int((sys.argv[2:] or [0])[0])), Handler)
if sys.argv[3:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[3:5])
    server.socket = context.wrap_socket(server.socket, server_side=True)
(directory / "port.new").write_text(str(server.server_port))
os.rename(directory / "port.new", directory / "port")
server.serve_forever()
