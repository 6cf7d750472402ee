"""HTTP/1.1 with keep-alive on loopback, in threads."""

import contextlib
import itertools
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.stand.messages import Request


class Listener(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, serve, ssl_context, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.serve, self.ssl_context = serve, ssl_context
        self.connection_numbers = itertools.count(1)
        self.open_sockets = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in self.open_sockets.copy():
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def finish_request(self, request, client_address):
        # The handshake runs in the connection's thread, so that a slow one holds up no other.
        if self.ssl_context:
            request = self.ssl_context.wrap_socket(request, server_side=True)
        self.open_sockets.add(request)
        try:
            super().finish_request(request, client_address)
        finally:
            self.open_sockets.discard(request)
            self.shutdown_request(request)

    def handle_error(self, request, client_address):
        """A client that hangs up or fails its handshake is no fault of the stand."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.number = next(self.server.connection_numbers)

    def do_GET(self):
        request = self._read()
        response = self.server.serve(request)
        if response.hang:
            self.close_connection = True
            self.rfile.read()
            return
        request.status = response.status
        self._write(response)

    do_POST = do_GET

    def _read(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        params = dict(parse_qsl(url.query, keep_blank_values=True))
        if self.headers.get_content_type() == "application/x-www-form-urlencoded":
            params |= parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        return Request(
            self.command, unquote(url.path), params, self.headers, body, len(self.path), self.number
        )

    def _write(self, response):
        body = response.body.encode() if isinstance(response.body, str) else response.body
        self.send_response_only(response.status)
        headers = {"Content-Type": response.content_type, "Content-Length": len(body)}
        for name, value in (headers | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if response.cut else body)
        self.close_connection |= response.cut

    def log_message(self, *_):
        pass
