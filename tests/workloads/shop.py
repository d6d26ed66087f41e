# SPDX-License-Identifier: MIT
"""Ordinary programs, to compare profilers on.

shop:app() is a Flask application. `shop.py serve PORT` is an asyncio server, `shop.py load PORT
SECONDS` sends requests to either, and `shop.py compute SECONDS` is a numpy job.
"""
import asyncio
import http.client
import json
import sys
import textwrap
import time
from fractions import Fraction


def products():
    return [{"name": f"product {i}", "price": Fraction(i * 7 + 1, 12)} for i in range(150)]


def describe(items):
    total = sum(item["price"] for item in items)
    text = textwrap.fill(" ".join(item["name"] for item in items))
    return json.dumps({"total": float(total), "text": text, "names": text.split()}, indent=1)


def app():
    import flask

    shop = flask.Flask(__name__)
    page = shop.jinja_env.from_string("{% for p in items %}<li>{{ p.name|title }} {{ p.price }}{% endfor %}{{ text }}")

    @shop.route("/")
    def catalog():
        items = products()
        return flask.render_template(page, items=items, text=describe(items))

    return shop


async def answer(reader, writer):
    await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + describe(products()).encode())
    await writer.drain()
    writer.close()


def serve(port):
    async def listen():
        await (await asyncio.start_server(answer, "127.0.0.1", port)).serve_forever()

    asyncio.run(listen())


def load(port, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/")
        connection.getresponse().read()
        connection.close()


def multiply(matrix):
    return matrix @ matrix


def compute(seconds):
    import numpy

    generator = numpy.random.default_rng(1)
    while time.process_time() < seconds:
        matrix = generator.random((300, 300))
        numpy.sort(multiply(matrix))
        numpy.fft.fft(matrix)
        numpy.linalg.inv(matrix)
        numpy.std(matrix, axis=0)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))
