import os

# Idle threads of numpy and torch sleep at once. Spinning costs 0.1 s in every process that a test
# starts. The libraries read these as they load, so this comes before any import of them.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
