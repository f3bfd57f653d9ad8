"""Rewrites the parts of the manual that come from the code: `python -m tests.manual.reference`.

A table is known by the title of its first column. Under `signature` and `usage`, each call or
command in that column gets its present arguments. The rows under `keyword` are written whole.
On the pages in `_OWNERS`, a call that opens a line is a signature too.
"""

import inspect
import re
from itertools import groupby
from operator import attrgetter
from types import SimpleNamespace

import typer.main

import evidence
import evidence.cli
import evidence_verify
from evidence.measurement import options
from tests.manual.pages import PAGES

GROUPS = [one for one in vars(options).values() if hasattr(one, "__optional_keys__")]
TIMING = options.flags_of(*GROUPS)
_COMMON = {"--ledger", "--json", "--verbose"}
_OWNERS = {
    "python": [evidence.Ledger, evidence, SimpleNamespace(evidence_verify=evidence_verify)],
    "witnesses": [evidence.witness],
    "gpu": [evidence],
}


def commands(group=None, words="evidence"):
    """By the words that start each."""
    found = {}
    for name, command in (group or typer.main.get_command(evidence.cli.app)).commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, f"{words} {name}")
        else:
            found[f"{words} {name}"] = command
    return found


def signature(call, page):
    """Without annotations, and with double quotes, as the manual's examples have."""
    name = call.partition("(")[0]
    owner = next(one for one in _OWNERS[page.stem] if hasattr(one, name.partition(".")[0]))
    function = attrgetter(name)(owner)
    parameters = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name != "self"
    ]
    text = str(inspect.Signature(parameters)).replace("'", '"')
    return name + re.sub(r"<[^=]*>", "…", text)  # a function or a sentinel


def usage(words, command):
    """Without the options that most commands share, and with those of timing in one word."""
    timing = {one.flags[-1] for one in TIMING.values()}
    flags = [max(one.opts, key=len) for one in command.params]
    is_timed = len(timing.intersection(flags)) > len(flags) / 2
    parts = [words]
    for flag, one in zip(flags, command.params, strict=True):
        if getattr(one, "hidden", False) or flag in _COMMON or (is_timed and flag in timing):
            continue
        value = (one.metavar or one.name.upper()).replace("...", "")
        if one.param_type_name == "argument":
            part = value.strip("[]")
        else:
            part = flag if one.is_flag else f"{flag} {value}"
        if not one.required:
            part = f"[{part}]"
        parts.append(f"{part}…" if one.multiple or one.nargs < 0 else part)
    if is_timed:
        parts.append("[TIMING OPTIONS]")
    return " ".join(parts)


def _cell(text):
    return text.replace("|", r"\|")


def _option_rows():
    for keyword, one in TIMING.items():
        flags = " ".join(filter(None, [", ".join(one.flags), one.metavar]))
        yield f"| `{keyword}` | `{_cell(flags)}` | {one.help} |"


def _respelled(row, spell):
    first, rest = row.split(" | ", 1)
    return re.sub(r"`(.*?)`", lambda span: f"`{_cell(spell(span[1]))}`", first) + f" | {rest}"


def _table(rows, page):
    title = rows[0].split("|")[1].strip()
    if title == "keyword":
        return [*rows[:2], *_option_rows()]
    if title == "signature":

        def spell(span):
            return signature(span, page)
    elif title == "usage":
        known = commands()

        def spell(span):
            words = re.match(r"evidence( [a-z]+)+", span)[0]
            return usage(words, known[words])
    else:
        return rows
    return [*rows[:2], *(_respelled(row, spell) for row in rows[2:])]


def current(page):
    lines = []
    for is_table, run in groupby(page.read_text().split("\n"), lambda line: line.startswith("| ")):
        rows = list(run)
        lines += _table(rows, page) if is_table else rows
    text = "\n".join(lines)
    if page.stem not in _OWNERS:
        return text
    return re.sub(r"(?m)^`([\w.]+\(.*?\))`", lambda call: f"`{signature(call[1], page)}`", text)


if __name__ == "__main__":
    for page in PAGES:
        if (text := current(page)) != page.read_text():
            page.write_text(text)
            print(f"wrote {page}")
