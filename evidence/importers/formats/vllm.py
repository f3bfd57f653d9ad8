"""vLLM's serving benchmark. A sample is one request's time, or for `itl` one gap in its stream.

Its standard deviation divides by n, and ours by n - 1, so without samples it is `pstdev`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evidence.importers.descriptions import labelled, told_apart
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
_NO_METADATA = {"date", "endpoint_type", "tokenizer_id", *_LOAD}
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
        """The file does not name its data set, but shows how long its prompts were."""
        tokens = self.numbers.get("total_input_tokens")
        if not (tokens and self.completed):
            return {}
        return {"input tokens for each request": f"{float(f'{tokens / self.completed:.2g}'):g}"}


def recognises(file: ResultFile) -> bool:
    return {"completed", "request_throughput"} <= file.top.keys()


def read(file: ResultFile) -> Results:
    runs = validated(list[_Run], file.records("request_throughput"))  # --append-result adds lines
    names = told_apart((_name(run), _metadata(run)) for run in runs)
    return Results(
        benchmarks=each(_benchmarks, names, runs),
        hint="run the benchmark with --save-detailed",
        not_run={f"{n}/": _NONE for n, run in zip(names, runs, strict=True) if not run.completed},
        scope=str([(run.workload, _metadata(run)) for run in runs[:1]]),
    )


def _name(run: _Run) -> str:
    extra, model = run.model_extra or {}, run.model_id.replace("\\", "/").rstrip("/")
    if model.count("/") > 1 or model.startswith(("/", ".")):  # a path, and not a hub's name
        model = model.rpartition("/")[2]
    load = {k: extra[k] for k, usual in _LOAD.items() if extra.get(k) not in (None, *usual)}
    return labelled("/".join(filter(None, (model, run.backend))) or "serving", load)


def _metadata(run: _Run) -> dict[str, str]:
    """What was given with --metadata. A host's name is only hashed."""
    extra = run.model_extra or {}
    given = {k: v for k, v in extra.items() if isinstance(v, str) and k not in _NO_METADATA}
    hosts = given.keys() & _HOSTS
    return given | {key: digest(given[key].encode(errors="replace")).hex()[:6] for key in hosts}


def _benchmarks(name: str, run: _Run) -> Iterator[Benchmark]:
    numbers, samples = run.numbers, _samples(run)
    asked = run.num_prompts or 0 if run.failed is None else run.completed + run.failed
    lost = f"{asked - run.completed} of {asked} requests did not complete, and are left out"
    serving = Benchmark(
        name=name,
        unit="s",
        failure=None if run.completed else _NONE,
        warnings=[lost] if 0 < run.completed < asked else [],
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
