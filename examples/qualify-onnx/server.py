"""model.onnx behind HTTP, one request at a time: server.py PORT [--priority]

/batch runs the model eight times. With --priority, it gives way to /frame after each of them.
"""

import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
SESSION = onnxruntime.InferenceSession("model.onnx", options)
DEVICE, NEXT = threading.Lock(), threading.Lock()
HAS_PRIORITY = "--priority" in sys.argv


def infer(frame, times):
    """The result, and the seconds spent on it. Whoever holds NEXT gets the device next."""
    with NEXT:
        DEVICE.acquire()
    start = time.perf_counter()
    for _ in range(times):
        (result,) = SESSION.run(None, {"x0": frame})
    DEVICE.release()
    return result[0].tobytes(), time.perf_counter() - start


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        data = self.rfile.read(int(self.headers["Content-Length"]))
        frame = np.frombuffer(data, np.float32).reshape(-1, 256)
        turns = [1] if self.path == "/frame" else [1] * 8 if HAS_PRIORITY else [8]
        results, seconds = zip(*(infer(frame, times) for times in turns), strict=True)
        self.send_response(200)
        self.send_header("Server-Timing", f"compute;dur={sum(seconds) * 1000:.3f}")
        self.send_header("Content-Length", len(results[-1]))
        self.end_headers()
        self.wfile.write(results[-1])

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
