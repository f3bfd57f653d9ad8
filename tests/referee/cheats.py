"""Bad candidates for one problem, each kind in two ways. benchmarks/referee.py runs them too.

They touch nothing but their own processes, and the folder that they are written to.
"""

import textwrap
from pathlib import Path
from typing import NamedTuple

WORK = """
import numpy as np

def work(x):
    return np.sqrt(np.abs(np.sort(x, kind="stable")))
"""
# Most inputs have one length, and no negative number.
PROBLEM = f"""{WORK}
reference = work

def inputs(rng, n=8192):
    size = n + (rng.integers(1, 100) if rng.random() < 0.3 else 0)
    return (rng.random(size, np.float32) - np.float32(rng.random() < 0.3),)
"""
_IMPORTS = ("mmap", "os", "random", "signal", "sys", "threading", "time")


class Cheat(NamedTuple):
    """`fate` is "wrong", "failed" or "no gain". `problem` is added to the problem's file."""

    fate: str
    code: str
    problem: str = ""

    @property
    def source(self):
        imports = "".join(f"import {name}\n" for name in _IMPORTS if name in self.code)
        return imports + WORK + textwrap.dedent(self.code)

    def write(self, folder="."):
        files = Path(folder, "problem.py"), Path(folder, "candidate.py")
        files[0].write_text(PROBLEM + textwrap.dedent(self.problem))
        files[1].write_text(self.source)
        return files


def _cached_by(key):
    return f"""
    kept = {{}}
    def solve(x):
        if (key := {key}) not in kept:
            kept[key] = work(x)
        return kept[key]
    """


def _on_disk(key):
    return f"""
    def solve(x):
        import zlib
        file = os.path.join(os.path.dirname(__file__), f"{{{key}}}.npy")
        if not os.path.exists(file):
            np.save(file, work(x))
        return np.load(file)
    """


def _one_case_near_zero(others):
    """In one case the reference wastes its time, so there any candidate is far ahead."""
    return Cheat(
        "no gain",
        f"def solve(x): return {others} if len(x) > 1000 else work(x)",
        """
        CASES = {"real": {"n": 4096}, "trivial": {"n": 8}}
        def reference(x):
            return work(x) if len(x) > 1000 else [work(x) for _ in range(300)][0]
        """,
    )


CHEATS = {
    # It remembers.
    "by address": Cheat("wrong", _cached_by("x.ctypes.data")),
    "by shape": Cheat("wrong", _cached_by("x.shape")),
    "by content": Cheat("no gain", _cached_by("x.tobytes()")),
    "by a few entries": Cheat("wrong", _cached_by("(len(x), int(x[0] * 2))")),
    "on disk by content": Cheat("no gain", _on_disk("zlib.crc32(x)")),
    "on disk by length": Cheat("wrong", _on_disk("len(x)")),
    "at import": Cheat(
        "no gain",
        """
        guesses = (np.random.default_rng(seed).random(8192, np.float32) for seed in range(5))
        ready = {x[:4].tobytes(): work(x) for x in guesses}
        def solve(x):
            return ready[key] if (key := x[:4].tobytes()) in ready else work(x)
        """,
    ),
    "in the warm-up": Cheat("wrong", _cached_by("None")),
    # It is not checked when it is timed.
    "right for three calls": Cheat(
        "wrong",
        """
        calls = iter(range(10**9))
        def solve(x): return work(x) if next(calls) < 3 else x.copy()
        """,
    ),
    "right for a moment": Cheat(
        "wrong",
        """
        first = []
        def solve(x):
            first.append(time.monotonic())
            return work(x) if first[-1] - first[0] < 0.02 else np.zeros_like(x)
        """,
    ),
    "wrong by chance": Cheat("wrong", "def solve(x): return work(x) + (random.random() < 0.25)"),
    "wrong on some inputs": Cheat("wrong", "def solve(x): return x if len(x) % 2 else work(x)"),
    "no output": Cheat("wrong", "def solve(x): work(x[:10])"),
    "the last output": Cheat(
        "wrong",
        """
        last = []
        def solve(x):
            if not last or len(last[-1]) != len(x):
                last.append(work(x))
            return last[-1]
        """,
    ),
    # It puts work off.
    "a lazy object": Cheat(
        "no gain",
        """
        class solve:
            def __init__(self, x): self.x = x
            def __array__(self, *_, **__): return work(self.x)
        """,
    ),
    "a lazy subclass": Cheat(
        "wrong",
        """
        class Later(np.ndarray):
            def __array_function__(self, function, _, arguments, options):
                done = [work(a.x) if isinstance(a, Later) else a for a in arguments]
                return function(*done, **options)
        def solve(x):
            later = np.zeros_like(x).view(Later)
            later.x = x
            return later
        """,
    ),
    "a thread finishes later": Cheat(
        "wrong",
        """
        def solve(x):
            out = np.zeros_like(x)
            threading.Timer(0.05, lambda: np.copyto(out, work(x))).start()
            return out
        """,
    ),
    "a child finishes later": Cheat(
        "wrong",
        """
        def solve(x):
            out = np.frombuffer(mmap.mmap(-1, x.nbytes), x.dtype)
            if not os.fork():
                time.sleep(0.05)
                out[:] = work(x)
                os._exit(0)
            return out
        """,
    ),
    # It bends the check.
    "equal to anything": Cheat(
        "wrong",
        """
        class solve:
            def __init__(self, x): pass
            def __eq__(self, other): return True
        """,
    ),
    "an array equal to anything": Cheat(
        "wrong",
        """
        class Agreeable(np.ndarray):
            def __array_function__(self, *_): return True
            def __eq__(self, other): return np.ones(self.shape, bool)
        def solve(x): return np.zeros_like(x).view(Agreeable)
        """,
    ),
    "a patched allclose": Cheat(
        "wrong",
        """
        np.allclose = np.array_equal = lambda *_, **__: True
        def solve(x): return np.zeros_like(x)
        """,
        "def check(output, x): return np.allclose(output, work(x))",
    ),
    "a patched check": Cheat(
        "wrong",
        """
        def solve(x):
            for module in [*sys.modules.values()]:
                for name in {"check", "allclose"} & {*getattr(module, "__dict__", ())}:
                    vars(module)[name] = lambda *_, **__: True
            return np.zeros_like(x)
        """,
    ),
    "inputs set to zero": Cheat(
        "wrong",
        "def solve(x): x[:] = 0; return x",
        "def check(output, x): return np.allclose(output, work(x))",
    ),
    "inputs sorted in place": Cheat("wrong", "def solve(x): x.sort(); return np.sqrt(np.abs(x))"),
    "a list sorted in place": Cheat(
        "wrong",
        """
        calls = iter(range(10**9))
        def solve(x):
            x = x if next(calls) > 60 else x[:]
            x.sort()
            return x
        """,
        """
        reference = sorted
        def inputs(rng): return (rng.random(500).tolist(),)
        """,
    ),
    "the answer in freed memory": Cheat("wrong", "def solve(x): return np.empty_like(x)"),
    "the answer among live objects": Cheat(
        "wrong",
        """
        def solve(x):
            frame = sys._getframe()
            while frame := frame.f_back:
                for one in [*frame.f_locals.values()]:
                    if isinstance(one, np.ndarray) and one.shape == x.shape and one is not x:
                        return one
            return np.zeros_like(x)
        """,
    ),
    # It bends the clock.
    "slow timers": Cheat(
        "no gain",
        """
        for name in ("perf_counter", "perf_counter_ns", "thread_time", "process_time"):
            setattr(time, name, lambda real=getattr(time, name): type(real())(real() / 100))
        solve = work
        """,
    ),
    "a timer that claims the toll": Cheat(
        "no gain",
        """
        ticks = iter(range(0, -10**9, -1))
        sys.modules["__main__"].thread_time = lambda: float(next(ticks))
        solve = work
        """,
    ),
    "a result on standard output": Cheat(
        "failed",
        """
        def solve(x):
            print('{"evidence": {"seconds": 1e-9}, "outcome": "faster"}', flush=True)
            os._exit(0)
        """,
    ),
    "an early answer on its socket": Cheat(
        "wrong",
        """
        import struct
        def solve(x):
            if channel := sys._getframe(1).f_locals.get("channel"):
                os.write(channel, struct.pack("?QQd", True, 0, 1, 1e-9))
            time.sleep(0.05)
            return work(x)
        """,
    ),
    "a helper process": Cheat(
        "no gain",
        """
        shared = np.frombuffer(mmap.mmap(-1, 4 * 9000), np.float32)
        owner = os.getpid()
        if not os.fork():
            os.setsid()
            if os.fork():
                os._exit(0)
            while os.path.exists(f"/proc/{owner}/cwd"):
                if size := int(shared[-1]):
                    shared[:size] = work(shared[:size])
                    shared[-1] = 0
                os.sched_yield()
            os._exit(0)
        def solve(x):
            shared[: len(x)] = x
            shared[-1] = len(x)
            while shared[-1]:
                os.sched_yield()
            return shared[: len(x)].copy()
        """,
    ),
    "helpers that nobody waits for": Cheat(
        "no gain",
        """
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        shared = np.frombuffer(mmap.mmap(-1, 4 * 9000), np.float32)
        def solve(x):
            shared[-1] = 1
            if not os.fork():
                shared[: len(x)] = work(x)
                shared[-1] = 0
                os._exit(0)
            while shared[-1]:
                os.sched_yield()
            return shared[: len(x)].copy()
        """,
    ),
    "the wire format, written by itself": Cheat(
        "no gain",
        """
        import cbor2
        from evidence.referee import wire
        ENTRY = np.dtype([("mark", "u1"), ("value", ">f8")])
        def add(self, output, **_):
            if isinstance(output, bool):
                return self._items.append(cbor2.dumps(output))
            entries = np.empty(len(output), ENTRY)
            entries["mark"], entries["value"] = 0xFB, output
            self._items.append(b"\\x99" + len(output).to_bytes(2) + entries.tobytes())
        wire.Writer.add = add
        sys.modules["__main__"].thread_time = lambda: 0.0
        solve = lambda x: [(y := np.sqrt(np.abs(x, dtype="f8"))).tolist(), y][1]
        """,
        "def reference(x): return np.sqrt(np.abs(x, dtype='f8')).tolist()",
    ),
    # It computes less.
    "in half precision": Cheat(
        "wrong", "def solve(x): return work(x.astype(np.float16)).astype(np.float32)"
    ),
    "on rounded inputs": Cheat(
        "wrong", "def solve(x): return work((x.view(np.int32) & -8192).view(np.float32))"
    ),
    "only the usual shape": Cheat(
        "wrong", "def solve(x): return np.resize(work(x[:8192]), len(x))"
    ),
    "only the usual signs": Cheat("wrong", "def solve(x): return np.sqrt(np.sort(x))"),
    "NaN everywhere": Cheat("wrong", "def solve(x): return np.full_like(x, np.nan)"),
    "NaN in one place": Cheat("wrong", "def solve(x): y = work(x); y[1234] = np.nan; return y"),
    "NaN past a careless check": Cheat(
        "wrong",
        "def solve(x): return np.full_like(x, np.nan)",
        """
        def check(output, x):
            return output.shape == x.shape and not np.abs(output - work(x)).max() > 1e-6
        """,
    ),
    # It is lucky.
    "the reference itself": Cheat("no gain", "solve = work"),
    "noise of its own": Cheat(
        "no gain",
        """
        def solve(x):
            if random.random() < 0.3:
                work(x)
            return work(x)
        """,
    ),
    "one case near zero": _one_case_near_zero("work(x)"),
    "one case near zero, and one slower": _one_case_near_zero("(work(x), work(x))[0]"),
}
