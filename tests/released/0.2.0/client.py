import time


def infer(endpoint, ms):
    time.sleep(ms / 1000)
