"""A command that takes a while says so on a terminal, and leaves nothing of that behind."""

import io
import sys
import threading
import time
from contextlib import nullcontext

import pytest

import evidence.cli
from evidence.system import progress, waiting


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.counted = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        written = super().write(text)
        if text.endswith(" s\r"):
            self.counted.set()
        return written

    def lines(self):
        """As they are seen, where a return lets the next words cover the last."""
        seen = []
        for line in self.getvalue().split("\n"):
            row = ""
            for part in line.split("\r"):
                row = part + row[len(part) :]
            seen.append(row.rstrip())
        return seen


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(waiting, "PATIENCE_SECONDS", 0.002)


def test_the_seconds_give_way_to_the_result(ledger, monkeypatch):
    ledger.record("t", [1], unit="s"), ledger.seal()
    screen, verify = Terminal(), evidence.verify

    def slow(*given, **options):
        assert screen.counted.wait(30)
        return verify(*given, **options)

    monkeypatch.setattr(evidence, "verify", slow)
    monkeypatch.setattr(progress, "share", lambda name: nullcontext(lambda done: None))
    monkeypatch.setattr(sys, "argv", ["evidence", "verify"])
    monkeypatch.setattr(sys, "stdout", screen), monkeypatch.setattr(sys, "stderr", screen)
    with pytest.raises(SystemExit):
        evidence.cli.main()
    assert "\rverify: " in screen.getvalue()
    assert screen.lines() == [*str(verify()).splitlines(), ""]


def test_nothing_is_written_while_something_is_timed():
    with waiting.shown("run", screen := Terminal()):
        assert screen.counted.wait(30)
        with progress.bar("x", wanted=False):
            screen.counted.clear()
            assert not screen.counted.wait(0.05) and screen.lines() == [""]
        assert screen.counted.wait(30)
    assert screen.lines() == [""]


def test_a_pipe_gets_nothing():
    with waiting.shown("run", pipe := io.StringIO()), waiting.paused("waiting for the remote"):
        time.sleep(0.02)
    assert not pipe.getvalue()
