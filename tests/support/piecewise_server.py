"""A loopback server that sends a reply piece by piece, and can pause, compress or break off."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BREAK = object()
"""A piece that drops the connection."""


class PiecewiseServer(ThreadingHTTPServer):
    """`pieces` are bytes, `BREAK`, or an event to wait for. `bodies` are the requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pieces, self.bodies = [], []
        self.status, self.content_type, self.gzip = 200, "text/event-stream", False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, fields, status=200):
        self.pieces, self.status = [json.dumps(fields).encode()], status
        self.content_type = "application/json"

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A client may hang up early."""


def events(*values):
    return [f"data: {v if isinstance(v, str) else json.dumps(v)}\n\n".encode() for v in values]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(server.status)
        self.send_header("Content-Type", server.content_type)
        self.send_header("Transfer-Encoding", "chunked")
        packer = zlib.compressobj(wbits=31)
        if server.gzip:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        for piece in server.pieces:
            if piece is BREAK:
                self.close_connection = True
                return
            if isinstance(piece, threading.Event):
                assert piece.wait(20)
            elif server.gzip:
                self._send(packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH))
            else:
                self._send(piece)
        if server.gzip:
            self._send(packer.flush())
        self._send(b"")

    def _send(self, piece):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def log_message(self, *parts):
        """Keeps test output quiet."""
