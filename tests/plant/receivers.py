"""Receivers of notifications, on loopback."""

import email
import email.policy
import json
import queue
import socketserver
import threading
from http.server import BaseHTTPRequestHandler


class _Receiver(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.messages = queue.SimpleQueue()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def next(self):
        return self.messages.get(timeout=90)


class Webhook(_Receiver):
    """It keeps a message only while its `status` is 200."""

    def __init__(self):
        super().__init__(_Post)
        self.url = f"json://127.0.0.1:{self.port}/hush-hush"
        self.status, self.refused = 200, 0


class _Post(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        if status == 200:
            self.server.messages.put(body)
        else:
            self.server.refused += 1
        self.send_response(status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Mailbox(_Receiver):
    def __init__(self):
        super().__init__(_Smtp)
        self.url = f"mailto://127.0.0.1:{self.port}?from=fmm@plant.example&to=shift@plant.example"


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"QUIT"):
                return self.wfile.write(b"221 bye\r\n")
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.put(email.message_from_bytes(text, policy=email.policy.default))
            self.wfile.write(b"250 ok\r\n")
