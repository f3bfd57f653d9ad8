"""NVBench's JSON. A sample is one cold launch's time on the GPU, and is in a file beside it.

Batch times, and the CPU's view of the cold launches, are only ever summaries.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evidence.importers.descriptions import labelled, only, told_apart
from evidence.importers.files import CUT_SHORT, ResultFile, Schema
from evidence.importers.notes import Note, note
from evidence.importers.rechecks import basics, compared
from evidence.importers.results import Benchmark, Results, whole
from evidence_verify.format.errors import InputError, UnreadableError
from evidence_verify.ops.exact import Array

_FIGURES = {op: op for op in ("mean", "median", "min", "max")} | {"stdev": "stdev/absolute"}
_UNITS = {
    "duration": "s",
    "item_rate": "items/s",
    "byte_rate": "B/s",
    "bytes": "B",
    "frequency": "Hz",
}
_OF_TIMES = re.compile(r"nv/(?:cold|batch|cpu_only|cupti)/(?:time/.*|sample_size|walltime)")
_SAMPLE_FILE = re.compile(r"[^/]*-bin/\d++\.bin")
_SETTINGS = ("min_samples", "min_time", "max_noise", "timeout", "cold_warmup_runs")
_FLOAT32 = 2e-7
_THROTTLED = 0.95  # of the default clock rate


class _Value(Schema):
    name: str
    value: str | float | None = None


class _Summary(Schema):
    tag: str
    hint: str = ""
    data: list[_Value] | None = None

    def text(self, name: str) -> str:
        return next((str(one.value) for one in self.data or () if one.name == name), "")

    @property
    def value(self) -> float | None:
        """Numbers are written as texts, and a user's summary may be any text."""
        try:
            return float(self.text("value"))
        except ValueError:
            return None


class _State(Schema, extra="allow"):
    device: int | None = None
    axis_values: list[_Value] | None = None
    summaries: list[_Summary] | None = None
    is_skipped: bool = False
    skip_reason: str = ""


class _Benchmark(Schema):
    name: str
    states: list[_State] | None = None


class _Device(Schema):
    id: int
    name: str


class _File(Schema):
    devices: list[_Device] | None = None
    benchmarks: list[_Benchmark]


def recognises(file: ResultFile) -> bool:
    return {"states", "axes"} <= file.first("benchmarks").keys()


def passes_over(path: Path) -> bool:
    return path.suffix == ".bin" and path.parent.name.endswith("-bin")


def read(file: ResultFile) -> Results:
    version: Any = file.json
    for key in ("meta", "version", "json", "major"):
        version = version.get(key) if isinstance(version, dict) else None
    if file.json is not None and version != 1:
        raise UnreadableError("this is not version 1 of NVBench's JSON, the only one that is read")
    found, benchmarks, notes = file.parse(_File), list[Benchmark](), list[Note]()
    devices: dict[int | None, dict[str, Any]] = {
        device.id: {"device": {"model": device.name}} for device in found.devices or ()
    }
    states = [(one.name, state) for one in found.benchmarks for state in one.states or ()]
    models = {device.id: {"device": device.name} for device in found.devices or ()}
    names = told_apart((_name(name, one), models.get(one.device or 0, {})) for name, one in states)
    for name, (_, state) in zip(names, states, strict=True):
        conditions = {"sampling": only(state.model_extra, *_SETTINGS)}
        run = Benchmark(
            name=name, unit="s", conditions=conditions, environment=devices.get(state.device)
        )
        benchmarks += _benchmarks(run, state, _samples(file, state, notes))
    return Results(
        benchmarks=benchmarks,
        variants=names,
        environment=devices.get(states[0][1].device, {}) if states else {},
        hint="run NVBench with --jsonbin FILE, and keep the folder FILE-bin beside it",
        notes=notes[:1],
    )


def _name(benchmark: str, state: _State) -> str:
    return labelled(benchmark, {axis.name: axis.value for axis in state.axis_values or ()})


def _samples(file: ResultFile, state: _State, notes: list[Note]) -> Array:
    listed = next((s for s in state.summaries or () if s.hint == "file/sample_times"), None)
    if listed is None or not (written := listed.text("filename")):
        return np.empty(0)
    # Old versions give the path from where they ran. No other file than a sample file is read.
    name = "/".join(written.replace("\\", "/").split("/")[-2:])
    if not _SAMPLE_FILE.fullmatch(name) or name.rpartition("/")[2] in file.companions:
        raise InputError(f"{written!r:.200} is not a sample file of one state, as --jsonbin writes")
    if (stored := file.beside(name)) is None:
        notes.append(note("samples-missing", name))
        return np.empty(0)
    size = listed.text("size")
    if len(stored.original) % 4 or str(len(stored.original) // 4) != size:
        raise InputError(
            f"{name} has {len(stored.original)} bytes, and not the {size:.20} samples of 4 bytes "
            f"that the file lists, so it was cut short or is of another run. {CUT_SHORT}"
        )
    return np.frombuffer(stored.original, "<f4").astype(np.float64)


def _benchmarks(run: Benchmark, state: _State, x: Array) -> Iterator[Benchmark]:
    said = {summary.tag: summary.value for summary in state.summaries or ()}
    if state.is_skipped:
        yield replace(run, failure=f"skipped: {state.skip_reason}")
        return
    if (clock := said.get("nv/cold/sm_clock_rate/scaling/percent")) and clock < _THROTTLED:
        run = replace(run, caveats=[f"the GPU ran at {clock:.0%} of its default clock rate"])
    on_cpu = "nv/cpu_only/time/cpu/mean" in said
    tag, path = ("nv/cpu_only/time/cpu", "in process") if on_cpu else ("nv/cold/time/gpu", "device")
    summary, ours = _summary(said, tag), basics(x)
    if ours:  # its median is the nearest sample, rounding up
        ours |= {"median": float(np.sort(x)[len(x) // 2]), "stdev": ours.get("stddev", math.inf)}
    failure = None
    if said.get("nv/cold/sample_size") == 0:
        failure = "the GPU was throttled in every trial, so NVBench discarded them all"
    if failure or summary["mean"] is not None or "nv/batch/time/gpu/mean" not in said:
        stated = compared(summary, ours, _FLOAT32 * ours.get("max", 0))
        yield replace(run, samples=x, summary=summary, stated=stated, failure=failure, path=path)
    for part, tag, path in (
        ("cpu", "nv/cold/time/cpu", "end to end"),
        ("batch", "nv/batch/time/gpu", "device"),
    ):
        if f"{tag}/mean" in said:
            yield run.part(part, "s", summary=_summary(said, tag), path=path)
    for other in state.summaries or ():
        if other.value is not None and not _OF_TIMES.fullmatch(other.tag):
            yield run.part(
                other.tag.removeprefix("nv/"),
                unit=_UNITS.get(other.hint, ""),  # a percentage is given as a fraction
                summary={"value": other.value},
                better="neither" if other.hint in ("bytes", "frequency") else None,
            )


def _summary(said: dict[str, float | None], tag: str) -> dict[str, Any]:
    """Under five samples, it gives an infinite deviation."""
    found = {ours: said.get(f"{tag}/{theirs}") for ours, theirs in _FIGURES.items()}
    return whole(**{op: x for op, x in found.items() if x is not None and math.isfinite(x)})
