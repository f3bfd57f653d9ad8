"""Chromium, and pages opened in it. A script error or a breach of their policy fails a test."""

import base64
import functools
import http.server
import re
import shutil
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import evidence
from tests.history.conftest import commit, runs  # noqa: F401
from tests.measurement.conftest import blind, neighbour, rig  # noqa: F401

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


# Not for a whole session, since Playwright keeps an event loop running that other tests would meet.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file or a URL, and waits for its audit unless `wait` is false."""
    errors, contexts = [], []

    def open_page(where="page.html", fragment="", *, wait=True, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", errors.append)
        page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
        url = where if ":" in where else Path(where).resolve().as_uri()
        page.goto(f"{url}#{fragment}" if fragment else url)
        if wait:
            outcome(page)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def served():
    """The address of the current folder on a web server."""

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Quiet, directory=Path.cwd())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def small():
    """Two attempts at `sort`, and one at `parse`."""
    with evidence.Ledger() as ledger:
        ledger.record("sort", [20.5 + i for i in range(9)], unit="ms")
        ledger.seal()
        ledger.record("sort", [12.25 + i for i in range(9)], unit="ms", by_process=[1] * 9)
        ledger.record(
            "parse", [900, 910, 905], unit="us", checks=[evidence.Limit("min", at_least=1)]
        )
    return ledger


@pytest.fixture
def too_large(monkeypatch):
    """No archive fits in a page, though a few claims do."""
    monkeypatch.setattr("evidence.reports.enclosures.whole", lambda *_: None)


def outcome(page):
    return page.wait_for_selector("html[data-audit]", state="attached").get_attribute("data-audit")


def column(page, name):
    return page.locator(f".benchmarks tbody {name}").all_inner_texts()


def edit(old, new, file="page.html"):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def edit_evidence(old, new, file="page.html"):
    """Changes bytes within the base64 that a page holds."""

    def changed(found):
        data = base64.b64decode(found[2]).replace(old, new)
        return f"{found[1]}{base64.b64encode(data).decode()}"

    text = Path(file).read_text()
    start, end = text.index('id="files"'), text.index('id="worker"')
    held = re.sub(r"(?m)^(\S+ |)([\w+/]{20,}=*)$", changed, text[start:end])
    assert held != text[start:end]
    Path(file).write_text(text[:start] + held + text[end:])
