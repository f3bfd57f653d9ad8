"""JMH's -rf csv and -rf scsv. A row has a score with six decimals, and no samples."""

import re
from dataclasses import replace

from evidence.importers import tables
from evidence.importers.files import CUT_SHORT, ResultFile
from evidence.importers.formats import jmh
from evidence.importers.notes import note
from evidence.importers.results import Benchmark, Results, whole
from evidence.text.names import distinct
from evidence_verify.format.errors import InputError

_COLUMNS = ("Benchmark", "Mode", "Threads", "Samples", "Score", "Unit")
_FINER = "JMH's CSV has six decimals; choose a smaller time unit with JMH's -tu"
_THREE_DIGITS = 1e-4
_BATCH = "it is the time of a whole batch, whose size JMH's CSV does not give"
_SCORE_UNIT = re.compile(r"ops/([nuµm]?s|min|hr|day)|\w++/op")


def recognises(file: ResultFile) -> bool:
    lines = file.text[: 1 << 16].lower().split("\n")
    return any(
        "score error (99" in line and all(column.lower() in line for column in _COLUMNS)
        for line in lines
    )


def read(file: ResultFile) -> Results:
    table = tables.Sheet(file, "Score")
    lines, rows = table.rows()
    labels, modes, threads, counts, cells, units = (
        [cell.strip() for cell in tables.Cells(rows, table.column(name))] for name in _COLUMNS
    )
    # Java writes numbers for its locale, and never with thousands marks.
    scores = table.numbers(cells, lines, "," if any("," in cell for cell in cells) else ".")
    heads = (header.strip().partition(":") for header in table.header)
    parameters = {
        i: key.strip() for i, (word, _, key) in enumerate(heads) if word.lower() == "param"
    }
    names = []
    for line, label, mode, count, unit, row in zip(
        lines, labels, modes, threads, units, rows, strict=True
    ):
        has_unit = unit and (":" in label or _SCORE_UNIT.fullmatch(unit))
        if not (has_unit and count.isdecimal() and len(count) < 10):
            raise InputError(f"line {line} lacks its threads or its unit. {CUT_SHORT}")
        given = {
            parameters[i]: x.strip() for i, x in enumerate(row) if i in parameters and x.strip()
        }
        names.append(jmh.name_of(label.partition(":")[0], mode, int(count), given))

    unique = iter(distinct(n for n, label in zip(names, labels, strict=True) if ":" not in label))
    owners, benchmarks = dict[str, str](), []
    for name, label, mode, count, score, unit in zip(
        names, labels, modes, counts, scores.tolist(), units, strict=True
    ):
        method, _, metric = label.partition(":")
        if metric:
            one = jmh.secondary(owners.get(name, name), method, metric, unit, score)
        else:
            owners[name] = next(unique)
            one = Benchmark(
                name=owners[name],
                unit=unit,
                summary=whole(mean=score),
                failure=f"it was rounded to zero: {_FINER}" if score == 0 else None,
                path="in process",
                conditions={} if "/sample" in name else {"sampling": {"samples": count}},
            )
        coarse = [f"it has under three digits: {_FINER}"] if 0 < score < _THREE_DIGITS else []
        batch = [_BATCH] if mode == "ss" and not metric else []
        benchmarks.append(jmh.converted(replace(one, warnings=coarse + batch)))
    notes = [*table.notes, note("batch-unknown")] if "ss" in modes else table.notes
    if parameters and file.lines[-1].strip():  # JMH ends each line, and half a value is one too
        notes = [*notes, note("cut-short")]
    return Results(benchmarks=benchmarks, hint="run JMH with -rf json", notes=notes)
