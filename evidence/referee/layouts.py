"""Finding the functions in a problem's or a candidate's file: ours, AlgoTune's or KernelBench's."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

Function = Callable[..., Any]
Layout = Literal["evidence", "AlgoTune", "KernelBench"]
_WEIGHTS = 42  # the seed under which both models are built


class LayoutError(Exception):
    """A file lacks what its layout needs."""


class Source(NamedTuple):
    """A file as it was when the attempt began, so that rewriting it changes nothing."""

    path: str
    text: bytes


class Task:
    """Stands in for AlgoTune's base class, whose module would import that whole project."""

    def __init__(self, **_: object) -> None:
        self.task_name = type(self).__name__


def load(source: Source, name: str, settings: Mapping[str, object] = {}) -> ModuleType:
    """`settings` replace its constants. The caller's imports are left to find files beside it."""
    base = ModuleType("AlgoTuneTasks.base")
    vars(base).update(Task=Task, register_task=lambda _: lambda task: task)
    sys.modules[name] = module = ModuleType(name)
    module.__file__ = source.path
    sys.path.insert(0, str(Path(source.path).parent))
    is_ours = sys.modules.setdefault(base.__name__, base) is base
    try:
        exec(compile(source.text, source.path, "exec"), vars(module))
    finally:
        if is_ours:
            del sys.modules[base.__name__]
    vars(module).update({key: value for key, value in settings.items() if key in vars(module)})
    return module


def layout_of(problem: ModuleType) -> Layout:
    if all(hasattr(problem, name) for name in ("inputs", "reference")):
        return "evidence"
    if all(hasattr(problem, name) for name in ("Model", "get_inputs", "get_init_inputs")):
        return "KernelBench"
    if _tasks(problem):
        return "AlgoTune"
    raise LayoutError(
        "it needs the functions inputs(rng) and reference(*arguments), or an AlgoTune task, or "
        "KernelBench's Model"
    )


def task_of(problem: ModuleType) -> Any:
    return _tasks(problem)[-1]()


def model_of(kind: Any, arguments: tuple[Any, ...]) -> Any:
    import torch

    torch.manual_seed(_WEIGHTS)
    return kind(*arguments)


def reference_of(problem: ModuleType, arguments: tuple[Any, ...]) -> Function:
    """`arguments` are those of a model's constructor."""
    match layout_of(problem):
        case "AlgoTune":
            return task_of(problem).solve  # type: ignore[no-any-return]
        case "KernelBench":
            return without_gradients(model_of(problem.Model, arguments))
        case "evidence":
            return problem.reference  # type: ignore[no-any-return]


def solver_of(candidate: ModuleType, layout: Layout, arguments: tuple[Any, ...]) -> Function:
    if layout == "KernelBench" and hasattr(candidate, "ModelNew"):
        return without_gradients(model_of(candidate.ModelNew, arguments))
    if layout == "AlgoTune" and hasattr(candidate, "Solver"):
        return candidate.Solver().solve  # type: ignore[no-any-return]
    if not callable(solve := getattr(candidate, "solve", None)):
        wanted = {"AlgoTune": "class Solver", "KernelBench": "class ModelNew"}
        raise LayoutError(f"it has no {wanted.get(layout, 'function solve')}")
    return solve  # type: ignore[no-any-return]


def without_gradients(model: Any) -> Function:
    import torch

    return torch.no_grad()(lambda *arguments: model(*arguments))


def _tasks(problem: ModuleType) -> list[Any]:
    own = (x for x in vars(problem).values() if isinstance(x, type))
    needed = ("generate_problem", "solve", "is_solution")
    return [x for x in own if x.__module__ == problem.__name__ and set(needed) <= set(dir(x))]
