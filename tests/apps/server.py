"""`server.py LOG`: a web server on port 80 and a proxy on 3128, for a test's own network. It notes each request."""

import os
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        address = self.connection.getsockname()[0].removeprefix("::ffff:")
        with open(sys.argv[1], "a") as log:
            print(address, self.path, file=log)
        _, verb, *rest = self.path.split("/", 2)
        if verb == "to":
            self.answer(302, "", {"Location": rest[0]})
        elif verb == "login":
            self.answer(200, "<title>t</title><h1>welcome</h1>", {"Set-Cookie": "user=me; Max-Age=9999"})
        elif verb == "megabytes":
            self.answer(200, "", {"Content-Length": int(rest[0]) << 20})
            block = bytes(1 << 20)
            for _ in range(int(rest[0])):
                self.wfile.write(block)
        else:
            way = f" as proxy for {self.path}" if self.server.server_port == 3128 else ""
            extras = (self.headers[name] for name in ["Cookie", "Proxy-Authorization"] if name in self.headers)
            self.answer(200, " ".join([f"reached {address}{way}", *extras]), {})

    def do_CONNECT(self):
        self.answer(502 if self.path.startswith("refused") else 200, "", {})
        self.close_connection = False

    def answer(self, status, text, headers):
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", "Content-Length": len(text), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6


def greet(listener):
    """A protocol that is not HTTP, in which the server speaks first."""
    while True:
        with listener.accept()[0] as client:
            client.sendall(b"hello ")
            client.sendall(client.recv(100))


servers = [Server(("::", port), Handler) for port in [80, 3128]]
abstract = socket.socket(socket.AF_UNIX)
abstract.bind("\0canary")
abstract.listen()
listeners = [socket.create_server(("127.0.0.1", 3000)), abstract]
# The caller goes on once everything listens.
if os.fork() == 0:
    for server in servers:
        threading.Thread(target=server.serve_forever).start()
    for listener in listeners:
        threading.Thread(target=greet, args=[listener]).start()
    threading.Event().wait()
