"""From commands and their options to a recipe for each, with a label."""

import os
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from evidence.ledger.write import numbers
from evidence.measurement import parameters
from evidence.measurement.commands import Recipe
from evidence.measurement.options import TimeOptions, flags_of
from evidence.measurement.revisions import working_tree
from evidence.text.names import distinct
from evidence.text.redaction import learn, public
from evidence_verify.format.errors import InputError


def of(commands: Sequence[str], options: Mapping[str, Any]) -> dict[str, Recipe]:
    """Each command with each combination of parameters, by its label."""
    if not commands or not all(isinstance(command, str) for command in commands):
        raise InputError("give each command as one string, such as 'gzip -k big.tar'")
    shared = {key: options.get(key, False) for key in ("shell", "show_output", "ignore_failure")}
    shared["copy"] = working_tree.to_copy(options.get("copy", ()))
    templates, labels, made = _templates(commands, options), [], []
    for case, texts in product(parameters.cases(options.get("parameters", {})), templates):
        learn(case)
        filled: dict[str, Any] = {key: parameters.fill(text, case) for key, text in texts.items()}
        if "input" in filled:
            filled["input"] = Path(filled["input"]).absolute()
        label = public(filled.pop("labels"), case.values())
        values = {name: public(value) for name, value in case.items()}
        unseen = [f"{k}={v}" for k, v in values.items() if f"{{{k}}}" not in texts["labels"]]
        labels.append(f"{label} [{', '.join(unseen)}]" if unseen else label)
        made.append(Recipe(**filled, **shared, facts={"parameters": values} if case else {}))
    return dict(zip(distinct(labels), made, strict=True))


def are_several(recipes: Mapping[str, Recipe]) -> bool:
    """A list with one value counts, so that its names stay when it grows."""
    return len(recipes) > 1 or any(recipe.parameters for recipe in recipes.values())


def name_of(name: str | None, label: str, recipes: Mapping[str, Recipe]) -> str:
    """Under which one of the recipes is recorded, if they are timed one after another."""
    if name is None:
        return label
    return f"{name}/{label}" if are_several(recipes) else name


def _templates(commands: Sequence[str], options: Mapping[str, Any]) -> list[dict[str, str]]:
    """For each command, the texts in which parameters are filled in."""
    texts = {"command": commands, "labels": commands}
    for key in ("setup", "prepare", "cleanup", "labels"):
        if len(given := numbers.several(options.get(key, ()))) == 1:
            given *= len(commands)
        if len(given) == len(commands):
            texts[key] = given
        elif given:
            flag = flags_of(TimeOptions)[key].flags[-1]
            raise InputError(f"give {flag} once, or once for each command")
    file = os.fspath(options.get("input", "null"))
    if file not in ("null", "/dev/null", "NUL", "nul"):  # hyperfine's word for no input
        texts["input"] = [file] * len(commands)
    return [dict(zip(texts, each, strict=True)) for each in zip(*texts.values(), strict=True)]
