"""A backend of known behaviour, in the client's own process. Its time passes in `sleep`.

Its endpoint is JSON: the `slots` of each model or of `all`, who is `slowed` beside whom and by how
much, the `seconds` that a request takes, and those `outside` the queue.
"""

import json
import os
import threading
import time
from collections import Counter

LOCKS, BUSY, SEEN = {}, Counter(), Counter()


def request(endpoint, model):
    how = json.loads(endpoint)
    if os.path.exists("behaviour.json"):  # a change that the plan does not know of
        with open("behaviour.json") as file:
            how |= json.load(file)
    slots = how.get("slots", {})
    pool = "all" if "all" in slots else model
    time.sleep(how.get("outside", 0))
    lock = LOCKS.setdefault((pool, slots.get(pool)), threading.Semaphore(slots.get(pool, 1)))
    if how.get("sheds") and not lock._value:
        return False
    with lock:
        BUSY[model] += 1
        SEEN[model] += 1
        if SEEN[model] == how.get("hang", {}).get(model):
            with open("hanging", "w") as file:
                file.write(str(os.getpid()))
            time.sleep(600)
        factors = [f for other, f in how.get("slowed", {}).get(model, {}).items() if BUSY[other]]
        time.sleep(how.get("seconds", 0.02) * max(factors, default=1))
        BUSY[model] -= 1
