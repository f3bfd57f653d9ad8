"""A stand-in for GitHub's runner, which runs action.yml, and for the actions that that uses.

Each stand-in takes only the inputs that the pinned version declares, and refuses what it refuses.
"""

import fnmatch
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import yaml

from tests.authority import Authority, statement
from tests.conftest import REPOSITORY

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
_TOKEN = re.compile(r"'[^']*'|[\w-]+(?:\.[\w-]+)+|matrix|&&|\|\||!(?!=)")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}
# It makes an environment whose pip only takes notes, and whose Python is otherwise the tests' own.
PYTHON = f"""#!/bin/sh
case "$*" in
  "-I -m venv "*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
  "-I -m pip "*) echo "$* [$PIP_CONSTRAINT]" >>"$RUNNER_TEMP/pip.log" ;;
  "-I -c "*) ;;
  *) exec {shlex.quote(sys.executable)} "$@" ;;
esac
"""


def program(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)
    return file


def evaluate(expression, contexts, is_failed=False):
    def as_python(found):
        if found[0] in _OPERATORS or found[0][0] == "'":
            return _OPERATORS.get(found[0], found[0])
        value = contexts
        for key in found[0].split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return repr(value)

    functions = {"cancelled": lambda: False, "success": lambda: not is_failed, "toJSON": json.dumps}
    return eval(_TOKEN.sub(as_python, " ".join(expression.split())), functions)


def filled(text, contexts):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda m: str(evaluate(m[1], contexts)), str(text))


class Service:
    """What GitHub keeps from one job to the next."""

    def __init__(self, folder, api, timeout=300):
        self.folder, self.api, self.timeout = folder, api, timeout
        self.artifacts, self.caches, self.site, self.authority = {}, [], None, Authority()

    def job(self, name="push", event=None, matrix=None, **variables):
        return Job(self, name, event or {}, matrix, variables)

    def keep(self, name, path):
        assert not re.search(r'[":<>|*?\r\n\\/]', name), f"an artifact cannot be named {name}"
        target = Path(tempfile.mkdtemp(dir=self.folder), "artifact")
        self.artifacts[name] = shutil.copytree(path, target, ignore=shutil.ignore_patterns(".*"))


class Job:
    """Its workspace is the current folder."""

    def __init__(self, service, name, event, matrix, variables):
        self.service, self.matrix = service, matrix
        self.temp = Path(tempfile.mkdtemp(dir=service.folder))
        self.event = {"repository": {"default_branch": "main"}} | event
        (self.temp / "event.json").write_text(json.dumps(self.event))
        tools = program(self.temp / "tools/python3.13", PYTHON).parent
        self.variables = os.environ | {
            "GITHUB_ACTION_PATH": str(REPOSITORY),
            "GITHUB_ACTOR": "someone",
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(self.temp / "event.json"),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_REF": "refs/pull/7/merge" if "pull_request" in event else "refs/heads/main",
            "GITHUB_REPOSITORY_ID": "77",
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_RUN_ID": "1001",
            "GITHUB_RUN_NUMBER": "1",
            "GITHUB_SERVER_URL": "https://example.org",
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "GITHUB_WORKFLOW_REF": "o/r/.github/workflows/bench.yml@refs/heads/main",
            "GITHUB_WORKSPACE": os.getcwd(),
            "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
            "RUNNER_ENVIRONMENT": "github-hosted",
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(self.temp),
            **variables,
        }
        del self.variables["GITHUB_TOKEN"]  # a step has it only if it asks

    def contexts(self, given):
        github = {"event": self.event, "token": "token", "sha": "abc"}
        github["run_attempt"] = self.variables["GITHUB_RUN_ATTEMPT"]
        found = {"github": github, "runner": {"temp": str(self.temp)}, "matrix": self.matrix}
        inputs = {name: filled(one["default"], found) for name, one in ACTION["inputs"].items()}
        given = {name.replace("_", "-"): value for name, value in given.items()}
        assert given.keys() <= inputs.keys()
        return found | {"inputs": inputs | given, "steps": {}}

    def use(self, **given):
        """`failed` has the exit code of each step that failed, by its name."""
        contexts, done = self.contexts(given), SimpleNamespace(ran=[], failed={}, log="")
        (summary := self.temp / "summary").write_text("")
        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "success()").removeprefix("${{").removesuffix("}}")
            if not re.search(r"(success|cancelled)\(", condition):
                condition = f"success() && ({condition})"
            result = {"outcome": "skipped"}
            if evaluate(condition, contexts, bool(done.failed)):
                code, outputs, printed = self.run(step, contexts)
                result = {"outcome": "failure" if code else "success", "outputs": outputs}
                done.ran.append(step["name"])
                done.failed |= {step["name"]: code} if code else {}
                done.log += printed
            contexts["steps"][step.get("id")] = result
        done.summary = summary.read_text()
        return done

    def run(self, step, contexts):
        if "uses" in step:
            given = {k.replace("-", "_"): filled(v, contexts) for k, v in step["with"].items()}
            name = re.fullmatch(r"actions/(.*)@\w+", step["uses"])[1]
            return 0, getattr(self, re.sub("[-/]", "_", name))(**given) or {}, ""
        assert step["shell"] == "bash"
        (script := self.temp / "script.sh").write_text(filled(step["run"], contexts))
        command = [shutil.which("bash"), "--noprofile", "--norc", "-e", "-o", "pipefail", script]
        done = subprocess.run(
            command,
            env=self.environment(step, contexts),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=self.service.timeout,
        )
        return done.returncode, self.outputs(), done.stdout

    def environment(self, step, contexts):
        (self.temp / "output").write_text("")
        return self.variables | {k: filled(v, contexts) for k, v in step.get("env", {}).items()}

    def outputs(self):
        return dict(line.split("=", 1) for line in (self.temp / "output").read_text().splitlines())

    def setup_python(self, python_version, update_environment):
        """Its build starts only where it finds its library."""
        assert update_environment == "False"
        home = self.temp / "toolcache" / python_version
        check = f'case ":$LD_LIBRARY_PATH:" in *":{home}/lib:"*) ;; *) exit 127 ;; esac\ncase '
        return {"python-path": str(program(home / "bin/python", PYTHON.replace("case ", check)))}

    def cache_restore(self, path, key, restore_keys):
        assert "," not in key and key.startswith(restore_keys)
        return {"cache-primary-key": key}

    def cache_save(self, path, key):
        self.service.caches.append(key)

    def upload_artifact(self, name, path, overwrite=None):
        assert overwrite or name not in self.service.artifacts
        self.service.keep(name, path)

    def download_artifact(self, pattern, path, run_id=None, github_token=None):
        names = fnmatch.filter(self.service.artifacts, pattern)
        for name in names:
            shutil.copytree(self.service.artifacts[name], Path(path, name if names[1:] else ""))

    def upload_pages_artifact(self, name, path):
        assert name not in self.service.artifacts
        self.service.keep(name, path)

    def deploy_pages(self, artifact_name, token):
        self.service.site = self.service.artifacts[artifact_name]

    def attest(self, github_token, **asked):
        run = int(self.variables["GITHUB_RUN_ID"])
        bundle = self.service.authority.bundle(statement(asked), repository="o/r", run=run)
        (file := self.temp / "attestation.json").write_text(f"{json.dumps(bundle)}\n")
        return {"bundle-path": str(file)}
