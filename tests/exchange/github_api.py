"""A stand-in for GitHub's API, on loopback, for the repository o/r and its pull request 7."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

BOT = {"login": "github-actions[bot]", "type": "Bot"}


class GitHub(BaseHTTPRequestHandler):
    """As much of the REST API as the action needs."""

    def answer(self):
        state, url = self.server, urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        page = int(parse_qs(url.query).get("page", [1])[0])
        code, found, state.proxy_login = 200, None, self.headers["Proxy-Authorization"]
        path, headers = url.path.removeprefix("/repos/o/r/"), {}
        match self.command, path.split("/"):
            case _ if self.headers["Authorization"] != "Bearer token" or url.path == "/user":
                code = 403
            case "GET", ["pulls"]:
                found = state.pulls
            case "GET", ["pulls", "7"]:
                found = {"labels": [{"name": name} for name in state.labels]}
            case "GET", ["git", "commits", commit] if commit in state.parents:
                found = {"parents": [{"sha": one} for one in state.parents[commit]]}
            case "GET", ["issues", "7", "comments"]:
                found = state.comments[100 * (page - 1) : 100 * page]
            case "POST", ["issues", "7", "comments"]:
                state.comments.append({"id": len(state.comments), "user": BOT, **sent})
            case "PATCH", ["issues", "comments", number]:
                state.comments[int(number)] |= sent
            case _:
                code = 404
        if faults := state.faults.get(f"{self.command} {path}"):
            code, headers, message = faults.pop()
            found = {"message": message}
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(found).encode())

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def github(monkeypatch, tmp_path_factory):
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.pulls, server.comments, server.labels = [], [], []
        server.parents, server.faults = {}, {}
        server.event = tmp_path_factory.mktemp("runner") / "event.json"
        monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(server.event))
        monkeypatch.setenv("GITHUB_REPOSITORY", "o/r")
        monkeypatch.setenv("GITHUB_TOKEN", "token")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def head(commit, repository="fork/r"):
    return {"sha": commit, "ref": "topic", "repo": {"full_name": repository}}


def workflow_run(commit):
    run = {"head_sha": commit, "head_branch": "topic", "head_repository": {"full_name": "fork/r"}}
    return json.dumps({"workflow_run": run | {"pull_requests": []}})
