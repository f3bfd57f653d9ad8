"""vLLM's serving benchmark. A sample is one request's time, or for `itl` one gap in its stream.

Its standard deviation divides by n, and ours by n - 1, so without samples it is `pstdev`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evidence.importers.descriptions import labelled, moment, told_apart
from evidence.importers.files import ResultFile, Schema, validated
from evidence.importers.rechecks import Stated, basics, compared
from evidence.importers.results import Benchmark, Results, each, floats, whole
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array

_LATENCY = re.compile(r"(mean|median|std|p(?:100|\d\d?)(?:\.\d{1,9})?)_(\w+)_ms")
# Each rate's unit, and the counts that it divides by the duration.
_RATES = {
    "request_throughput": ("requests/s", ("completed",)),
    "request_goodput": ("requests/s", ()),
    "input_throughput": ("tokens/s", ("total_input_tokens",)),
    "output_throughput": ("tokens/s", ("total_output_tokens",)),
    "total_token_throughput": ("tokens/s", ("total_input_tokens", "total_output_tokens")),
}
# The load is in the name, where it is not the default.
_LOAD = {
    "request_rate": ("inf", float("inf")),
    "max_concurrency": (),
    "burstiness": (1,),
    "label": ("",),
    "ramp_up_strategy": (),
    "ramp_up_start_rps": (),
    "ramp_up_end_rps": (),
}
_NO_METADATA = {"date", "endpoint_type", "tokenizer_id", "run_number", *_LOAD}
_MEASURED = re.compile(
    r"(mean|median|std|p[\d.]++|total|spec_decode|probe)_.*|.*(_throughput|_per_s)"
    r"|request_goodput:?|max_concurrent_requests|rtfx|input_lens|generated_texts|start_times"
    r"|rps_change_events"
)
_HOSTS = {"host", "hostname", "host_name", "node", "url", "base_url"}
_NONE = "no request completed"


class _Run(Schema, extra="allow"):
    model_id: str = ""
    backend: str = ""
    num_prompts: int | None = None
    completed: int
    failed: int | None = None
    duration: float | None = None
    ttfts: list[float] | None = None
    itls: list[list[float]] | None = None
    latencies: list[float] | None = None
    output_lens: list[int] | None = None
    errors: list[str | None] | None = None

    @property
    def numbers(self) -> dict[str, float]:
        every = {"completed": self.completed, **(self.model_extra or {})}
        return {key: value for key, value in every.items() if type(value) in (int, float)}

    @property
    def workload(self) -> dict[str, str]:
        """The file does not name its data set, but shows how long its prompts were.

        The answers' length is a setting only where it is fixed, and otherwise a result.
        """
        found, numbers = {}, self.numbers
        if self.completed and (tokens := numbers.get("total_input_tokens")):
            found["input tokens for each request"] = f"{float(f'{tokens / self.completed:.2g}'):g}"
        tokens = numbers.get("total_output_tokens")
        if self.completed > 1 and tokens and not tokens % self.completed:
            found["output tokens for each request"] = f"{tokens / self.completed:g}"
        return found

    @property
    def asked(self) -> int:
        if self.failed is not None:
            return self.completed + self.failed
        return max(self.num_prompts or 0, len(self.errors or ()))


def recognises(file: ResultFile) -> bool:
    return {"completed", "request_throughput"} <= (file.top or file.first()).keys()


def passes_over(path: Path) -> bool:
    """A sweep's summaries repeat its runs."""
    if path.name == "summary.json":
        return any(path.parent.glob("run=*.json"))
    return path.name.startswith("SLA-") and any(path.parent.glob("*/run=*.json"))


def read(file: ResultFile) -> Results:
    runs = validated(list[_Run], file.records("request_throughput"))  # --append-result adds lines
    counts = {run.num_prompts for run in runs}
    names = told_apart(
        (_name(run), _metadata(run) | ({"num_prompts": run.num_prompts} if len(counts) > 1 else {}))
        for run in runs
    )
    dates = (str((run.model_extra or {}).get("date")).replace("-", "T", 1) for run in runs)
    return Results(
        benchmarks=each(_benchmarks, names, runs),
        variants=names,
        hint="run the benchmark with --save-detailed",
        not_run={f"{n}/": _NONE for n, run in zip(names, runs, strict=True) if not run.completed},
        order=max(map(moment, dates), default=0),
        scope=str(sorted(map(str, counts))),
    )


def _name(run: _Run) -> str:
    extra, model = run.model_extra or {}, run.model_id.replace("\\", "/").rstrip("/")
    if model.count("/") > 1 or model.startswith(("/", ".")):  # a path, and not a hub's name
        model = model.rpartition("/")[2]
    load = {k: extra[k] for k, usual in _LOAD.items() if extra.get(k) not in (None, *usual)}
    repeat = {"run_number": extra["run_number"]} if extra.get("run_number") else {}
    name = "/".join(filter(None, (model, run.backend))) or "serving"
    return labelled(name, load | _swept(run) | repeat)


def _swept(run: _Run) -> dict[str, Any]:
    """A sweep appends the run's number, and then the settings that it gave."""
    extra = run.model_extra or {}
    if "run_number" not in extra:
        return {}
    later = list(extra)[list(extra).index("run_number") :]
    is_reordered = any(map(_MEASURED.fullmatch, later))
    return _settings(extra if is_reordered else {key: extra[key] for key in later})


def _metadata(run: _Run) -> dict[str, Any]:
    """What was given with --metadata, or added later. A number with many digits was measured."""
    swept, found = _swept(run), {}
    for key, value in _settings(run.model_extra or {}).items():
        is_round = isinstance(value, float) and round(value, 3) == value
        if key not in swept and (is_round or isinstance(value, str | int)):
            found[key] = value
    return found


def _settings(fields: dict[str, Any]) -> dict[str, Any]:
    """A host's name is only hashed."""
    given = {k: v for k, v in fields.items() if not (k in _NO_METADATA or _MEASURED.fullmatch(k))}
    hosts = given.keys() & _HOSTS
    return given | {k: digest(str(given[k]).encode(errors="replace")).hex()[:6] for k in hosts}


def _benchmarks(name: str, run: _Run) -> Iterator[Benchmark]:
    numbers, samples = run.numbers, _samples(run)
    lost = f"{run.asked - run.completed} of {run.asked} requests failed"
    # The requests that fail are often the slow ones. Where most do, the rest stand for nothing.
    failure = lost if 2 * run.completed < run.asked else None
    if numbers.get("total_output_tokens") == 0:
        failure = "no request was answered with a token"
    is_partial = not failure and run.completed < run.asked
    serving = Benchmark(
        name=name,
        unit="s",
        failure=failure if run.completed else _NONE,
        caveats=[f"{lost}, and are left out"] if is_partial else [],
        path="end to end",
        conditions={"sampling": {"num_prompts": run.num_prompts}, "workload": run.workload},
    )
    latencies: dict[str, dict[str, float]] = defaultdict(dict)
    for key, value in numbers.items():
        if found := _LATENCY.fullmatch(key):
            latencies[found[2]][found[1]] = value
    for metric in dict.fromkeys([*latencies, *(m for m, x in samples.items() if len(x))]):
        said, x = latencies[metric], samples.get(metric, np.empty(0))
        tails = {label: round(float(label[1:]) / 100, 12) for label in said if label[0] == "p"}
        tails = {label: min(q, 1.0) for label, q in tails.items()}
        figures = {"pstdev" if label == "std" else label: ms / 1000 for label, ms in said.items()}
        # For a metric without samples, such as the time for each token of one-token answers, it
        # writes zeros.
        empty = None if len(x) or any(said.values()) else "no request gave this metric"
        latency = serving.part(
            metric,
            "s",
            samples=x,
            summary=whole(**figures),
            quantiles=tails,
            stated=list(_stated(metric, said, x * 1000, tails)),
            failure=serving.failure or empty,
        )
        # Only the samples of these are kept in every version.
        yield replace(latency, of=None) if metric in ("ttft", "itl") else latency
    for key, (unit, counts) in _RATES.items():
        if key in numbers:
            known = counts and run.duration and set(counts) <= numbers.keys()
            ours = {key: sum(numbers[c] for c in counts) / (run.duration or 1)} if known else {}
            stated = compared(numbers, ours)
            yield serving.part(key, unit, summary={"value": numbers[key]}, stated=stated)


def _samples(run: _Run) -> dict[str, Array]:
    """Of the completed requests. A failed one is listed too, with zeros or part of its stream."""
    lists = (run.ttfts, run.itls, run.latencies, run.output_lens, run.errors)
    sizes = {len(one) for one in lists if one is not None}
    if len(sizes) > 1:
        raise InputError(
            "its lists of requests differ in length, so it was edited: use the original"
        )
    done = np.ones(sum(sizes), bool)
    if run.errors is not None:
        done &= np.array([not error for error in run.errors], bool)
    # An error may be empty. Then a request has no tokens, or no time.
    for signs in (run.output_lens, run.latencies, run.ttfts):
        if signs is not None and done.sum() > run.completed:
            done &= floats(signs) > 0
    if done.sum() != run.completed:
        return {}
    found = {}
    if run.ttfts is not None:
        found["ttft"] = floats(run.ttfts)[done]
    if run.itls is not None:
        found["itl"] = floats(
            [t for gaps, ok in zip(run.itls, done, strict=True) if ok for t in gaps]
        )
    if run.latencies is not None:
        found["e2el"] = floats(run.latencies)[done]
        if "ttft" in found and run.output_lens is not None:
            later = floats(run.output_lens)[done] - 1
            found["tpot"] = (found["e2el"] - found["ttft"])[later > 0] / later[later > 0]
    return found


def _stated(
    metric: str, said: dict[str, float], ms: Array, tails: dict[str, float]
) -> Iterator[Stated]:
    if ours := basics(ms):
        quantiles = np.quantile(np.sort(ms), list(tails.values())).tolist()
        ours |= {"std": float(ms.std())} | dict(zip(tails, quantiles, strict=True))
        for one in compared(said, ours, 1e-9 * ours["mean"]):
            yield one._replace(field=f"{one.field}_{metric}_ms")
