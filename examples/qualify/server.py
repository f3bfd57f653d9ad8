"""Three numpy models of different cost over HTTP, with one thread for each: server.py PORT"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
import numpy as np

LAYERS = {"pose": 2, "detect": 5, "depth": 10}
WEIGHTS = np.random.default_rng(0).normal(size=(384, 384)).astype(np.float32) / 20
THREADS = {model: ThreadPoolExecutor(1) for model in LAYERS}


def infer(model):
    start, x = time.perf_counter(), WEIGHTS
    for _ in range(LAYERS[model]):
        x = np.tanh(x @ WEIGHTS)
    return x[0].tobytes(), time.perf_counter() - start


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        model = self.path.strip("/")
        body, seconds = THREADS[model].submit(infer, model).result()
        self.send_response(200)
        self.send_header("Server-Timing", f"compute;dur={seconds * 1000:.3f}")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 256
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
