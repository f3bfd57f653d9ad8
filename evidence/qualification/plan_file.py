"""From a file to a plan, or to a message that says what to write instead."""

import difflib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evidence.qualification import fields
from evidence.qualification.plan import Plan
from evidence.qualification.workloads import CONTRACT
from evidence.runs.qualification import DIRECT
from evidence.system.limits import PLAN_BYTES
from evidence.system.settings import StrPath
from evidence.system.structured import Unsupported, load_yaml
from evidence.text.amounts import enough
from evidence.text.places import about
from evidence_verify.format import limits
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import read_file
from evidence_verify.format.text import refuse_git_leftovers

_TIMES = (*CONTRACT, "run_time", "cool_down", "timeout", "start_timeout")
_SHARES = ("max_misses", "min_coverage", "max_load", "max_drift")
_OTHER_WORDS = {"inputs": "data", "input": "data", "affinity": "cores", "url": "endpoint"}
_HINTED_CHARS = 64


def load(given: StrPath | Mapping[str, Any]) -> tuple[Plan, Path]:
    """The plan, and the folder that its paths start from."""
    where, folder = (
        ("the plan", Path()) if isinstance(given, Mapping) else (given, Path(given).parent)
    )
    try:
        plan = Plan.model_validate(given if isinstance(given, Mapping) else _read(given))
    except ValidationError as error:
        problems = dict.fromkeys(map(_problem, error.errors()))
        raise InputError(f"{where}: {'; '.join(problems)}") from None
    for problem in _faults(plan):
        raise InputError(f"{where}: {problem}")
    return plan, folder


def _faults(plan: Plan) -> Iterator[str]:
    """Only the first is taken, so each check may rely on those before it."""
    missing = [
        f"workloads.{name}.{field}"
        for name in plan.streams
        for field in CONTRACT
        if getattr(plan.workloads[name], field) is None
    ]
    if missing:
        yield f"contracts are your promises, and cannot be measured. Missing: {', '.join(missing)}"
    slowest, fastest = max(plan.streams, key=plan.span), min(plan.streams, key=plan.period)
    if fields.amount(plan.measure.run_time) < (least := 2 * plan.span(slowest)):
        where = ", at the lowest load" if plan.shares[0] < 1 else ""
        yield (
            f"measure.run_time must be twice {slowest}'s period and max_age together"
            f"{where}: {enough(least)} would do"
        )
    if plan.frames(fastest, plan.shares[-1]) > limits.ROUNDS:
        most = (limits.ROUNDS - 1) * plan.period(fastest, plan.shares[-1])
        where = ", at the highest load" if plan.shares[-1] > 1 else ""
        yield (
            f"measure.run_time must be at most {limits.ROUNDS} of {fastest}'s periods"
            f"{where}: {enough(most, up=False)} would do"
        )
    is_web = any(workload.http or workload.openai for workload in plan.workloads.values())
    for path, service in plan.services.items() if is_web else ():
        key = "backend" if path == DIRECT else path if plan.candidate else f"candidates.{path}"
        url = service.endpoint.replace("{backend}", plan.backend.endpoint)
        if not re.fullmatch(r"(?i)https?://[^/?#\s]+[^?#\s]*", url):
            yield f"{key}.endpoint: write a URL without a query, such as http://127.0.0.1:8080"
        if "@" in url.split("/")[2]:
            yield f"{key}.endpoint: give the login in a header, such as Authorization: Basic ${{X}}"


def _read(file: StrPath) -> Any:
    data = read_file(file, PLAN_BYTES)
    try:
        return load_yaml(data, PLAN_BYTES)
    except Unsupported as error:
        raise InputError(f"{file} cannot be used as a plan: {error}") from None
    except ValueError as error:
        with about(Path(file)):
            refuse_git_leftovers(data)
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None


def _problem(problem: Any) -> str:
    place, message = [*problem["loc"]], problem["msg"].removeprefix("Value error, ")
    key = place[-1] if place else ""
    if place[2:4] == ["openai", "prompts"] and place[5:]:
        place, message = place[:5], "write text in quotes, or a list of messages"
    elif place[2:3] in (["at_most"], ["at_least"]) and place[4:]:
        place, message = place[:4], "write a time such as 200ms, or a plain number"
    elif problem["type"] in ("string_type", "string_pattern_mismatch"):
        if place[:1] == ["load"]:
            message = "write a list of percentages, such as [50%, 100%, 200%]"
        elif key in _SHARES:
            message = "write a percentage, such as 5%"
        elif key in _TIMES:
            message = "write a time with its unit, such as 33ms"
        elif problem.get("ctx", {}).get("pattern") == fields.LABEL:
            message = "a name has up to 64 letters, digits, _ and -, and no spaces"
        elif isinstance(problem["input"], dict):
            message = "text that starts with { needs quotes"
    elif key == "expect" and problem["type"] == "model_type":
        message = "write {contains: TEXT}, {json: {KEY: VALUE}} or {status: 200}"
    elif problem["type"] in ("model_type", "dict_type"):
        message = "keys with values are needed here (evidence qualify --init writes an example)"
    elif problem["type"] == "extra_forbidden":
        message = f"there is no such key{_hint(str(key))}"
    return f"{'.'.join(map(str, place))}: {message}" if place else message


def _hint(key: str) -> str:
    schema = Plan.model_json_schema()
    known = {name for part in (schema, *schema["$defs"].values()) for name in part["properties"]}
    if key in known:
        return " here (evidence qualify --init shows where it goes)"
    close = difflib.get_close_matches(_OTHER_WORDS.get(key, key[:_HINTED_CHARS]), known, 1)
    return f" (did you mean {close[0]}?)" if close else ""
