"""A latest-first proxy: proxy.py PORT BACKEND

One request for each model is with the backend. Of those that wait, only the newest is served.
"""

import sys
import threading
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

BACKEND = urllib3.connection_from_url(sys.argv[2], maxsize=8)
TURNS, NEWEST, COUNTING = defaultdict(threading.Lock), Counter(), threading.Lock()


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        with COUNTING:
            NEWEST[self.path] = number = NEWEST[self.path] + 1
            turn = TURNS[self.path]
        with turn:
            answer = BACKEND.request("GET", self.path) if number == NEWEST[self.path] else None
        status, body = (answer.status, answer.data) if answer else (429, b"")
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 256
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
