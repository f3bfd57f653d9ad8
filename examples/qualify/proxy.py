"""A latest-first proxy: proxy.py PORT BACKEND

One request for each model is with the backend. Of those that wait, only the newest is served.
"""

import sys
import threading
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from client import get

TURNS, NEWEST, COUNTING = defaultdict(threading.Lock), Counter(), threading.Lock()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with COUNTING:
            NEWEST[self.path] = number = NEWEST[self.path] + 1
            turn = TURNS[self.path]
        with turn:
            status, body = (
                get(sys.argv[2], self.path) if number == NEWEST[self.path] else (409, b"")
            )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 256
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
