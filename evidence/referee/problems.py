"""A problem in the referee's own process: its cases, new inputs, and the check of an output."""

import ast
import copy
import inspect
import json
import logging
import math
import operator
import random
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from evidence.measurement import outputs
from evidence.measurement.suites.cases import by_label
from evidence.referee import layouts, tolerance, wire
from evidence.referee.layouts import Source
from evidence.referee.witnesses import Witnesses
from evidence.referee.worker import Job
from evidence.runs.referee import DEFAULT_CASE
from evidence.text.display import quantity, shortened
from evidence_verify.format.errors import InputError

NO_GPU = "the referee times only work on the CPU, since it cannot yet see when a GPU has finished"
_MODULE = "problem_of_the_referee"
_TASK_SECONDS, _LARGEST_N = 0.01, 1 << 24  # of one call, where an AlgoTune task has no size
_COPIES_HELD = 16  # of a call's inputs or output, by the referee and its four workers
_SHIFTED = 4  # one call in so many of a model has inputs of both signs


class UnfitError(InputError):
    """The problem is at fault, and no candidate."""

    def __init__(self, why: str) -> None:
        super().__init__(f"the problem cannot be judged: {why}")


def libraries_of(source: Source) -> list[str]:
    """What it imports from elsewhere than its own folder. The workers need not each do that."""
    names = []
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source.text)):
            if isinstance(node, ast.Import):
                names += [one.name for one in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names += [node.module, *(f"{node.module}.{one.name}" for one in node.names)]
    ours = {"evidence", "AlgoTuneTasks", *(x.stem for x in Path(source.path).parent.iterdir())}
    return [name for name in names if name.partition(".")[0] not in ours]


@contextmanager
def its_own(what: str) -> Iterator[None]:
    """Around the problem's code."""
    try:
        yield
    except InputError:
        raise
    except layouts.LayoutError as error:
        raise UnfitError(str(error)) from None
    except (Exception, SystemExit) as error:
        if isinstance(error, wire.OnGpuError) or wants_gpu(str(error)):
            raise InputError(f"{NO_GPU}: keep the problem's tensors on the CPU") from None
        raise UnfitError(f"{what} raised {shortened(repr(error))}") from error


def wants_gpu(words: str) -> bool:
    """A path in the words says only where something is installed."""
    said = " ".join(word for word in words.split() if "/" not in word)
    return bool(re.search("cuda|nvidia|nvcc|triton|cupy|gpu", said, re.IGNORECASE))


def emptied(output: Any) -> Any:
    """Without entries, so that a check which loops over them finds no fault. Else as it is."""
    if isinstance(output, dict):
        empty = {key: emptied(item) for key, item in output.items()}
        return output if all(map(operator.is_, empty.values(), output.values())) else empty
    has_entries = isinstance(output, list | tuple) or bool(getattr(output, "shape", None))
    return output[:0] if has_entries and len(output) else output


class Problem:
    """`settings` replace its constants, and give an AlgoTune task its n."""

    def __init__(self, source: Source, settings: Mapping[str, Any], stack: ExitStack) -> None:
        self.source, self.settings, self.witnesses = source, dict(settings), Witnesses(stack)
        stack.callback(sys.path.__setitem__, slice(None), [*sys.path])
        stack.callback(_forget_modules, Path(source.path).parent, {*sys.modules})
        self._seeds_globals = False
        self.words = ""  # of the latest exception in a check, which may quote an output
        self._check: outputs.Check | None = None
        self.cases: dict[str, Mapping[str, Any]] = {DEFAULT_CASE: {}}
        with its_own("loading it"):
            self._module = module = layouts.load(source, _MODULE, settings)
            self.layout = layouts.layout_of(module)
            known = {"n"} if self.layout == "AlgoTune" else vars(module)
            if unknown := settings.keys() - known:
                raise InputError(f"the problem has no constant {min(unknown)!r} to set")
            self._arguments: tuple[Any, ...] = ()
            if self.layout == "KernelBench":
                self._require_room()
                self._arguments = tuple(layouts.model_of(module.get_init_inputs, ()))
                self._inputs = self._of_model
            elif self.layout == "AlgoTune":
                self._task, self._inputs = layouts.task_of(module), self._of_task
                self._check = self._is_solution
                self.settings["n"] = settings.get("n") or self._size_of_task()
            else:
                self._inputs, self._check = module.inputs, getattr(module, "check", None)
                self.cases = _labelled(getattr(module, "CASES", self.cases))

    def job(self, candidate: Source | None) -> bytes:
        """For a worker of the candidate, or else of the reference."""
        source = candidate or self.source
        job = Job(source, not candidate, self.layout, self.settings, self._arguments)
        return wire.pack((*job,))

    def inputs(self, case: str, seed: int) -> bytes:
        """Packed, so that each side and each check has a copy of its own."""
        with its_own("inputs"):
            if self._seeds_globals:
                _seed_globals(seed)
            arguments = self._inputs(np.random.default_rng(seed), **self.cases[case])
            if not isinstance(arguments, tuple):
                raise UnfitError("inputs must return the arguments as a tuple, such as (x,)")
            return wire.pack(tuple(arguments))

    def test_inputs(self, case: str, seed: int) -> None:
        """A seed must give the same inputs again, or no call could be repeated."""
        if _MODULE.encode() in (first := self.inputs(case, seed)):
            raise UnfitError("its inputs hold objects of its own classes: use plain containers")
        if first != self.inputs(case, seed):
            self._seeds_globals = True
            if self.inputs(case, seed) != self.inputs(case, seed):
                raise UnfitError("one seed gave different inputs: draw them all from rng")

    def fault(self, output: Any, expected: Any, packed: bytes) -> str:
        """What is wrong with an output, or "". `expected` is the reference's for these inputs."""
        arguments, self.words = wire.copy_of(packed), ""
        wanted = inspect.signature(self._check).parameters.keys() if self._check else ()
        try:
            if self._check is None:
                rerun = partial(self._rerun, packed)
                bits = tolerance.lowest_bits(arguments)
                return tolerance.difference(output, expected, rerun, bits)
            check = partial(self._check, expected=expected) if "expected" in wanted else self._check
            if "witness" in wanted:
                check = partial(check, witness=self.witnesses.for_a_call())
            if tolerance.has_nan(output) and not tolerance.has_nan(expected):
                return "the output holds NaN, and the reference's does not"  # `error > 1` is false
            return "" if outputs.accepts(check, output, arguments) else "the check rejected it"
        except InputError as error:
            if "witness" not in wanted:
                raise
            return f"the witness could not take it: {error}"
        except Exception as error:
            self.words = str(error)
            return f"checking it raised {type(error).__name__}"

    def _rerun(self, packed: bytes, change: Callable[[Any], Any]) -> Any:
        arguments = tolerance.mapped(wire.copy_of(packed), change)
        if self.layout != "KernelBench":
            return self._module.reference(*arguments)
        model = self._model
        if tolerance.lowest_bits(arguments) > tolerance.lowest_bits([*model.parameters()]):
            model = copy.deepcopy(model).double()
        return layouts.without_gradients(model)(*arguments)

    # AlgoTune

    def _of_task(self, rng: np.random.Generator) -> tuple[Any, ...]:
        seed = int(rng.integers(1 << 31))
        return (self._task.generate_problem(self.settings["n"], random_seed=seed),)

    def _is_solution(self, output: Any, problem: Any) -> bool:
        before = logging.root.manager.disable
        logging.disable()  # it would report each output of the referee's own test
        try:
            return bool(self._task.is_solution(problem, output))
        finally:
            logging.disable(before)

    def _size_of_task(self) -> int:
        """The one that AlgoTune uses, if the task is in its checkout."""
        path = Path(self.source.path)
        with suppress(OSError, LookupError, ValueError, TypeError):
            return int(
                json.loads((path.parents[2] / "reports/generation.json").read_bytes())[path.stem][
                    "n"
                ]
            )
        n, took = 2, 0.0
        while took < _TASK_SECONDS and n < _LARGEST_N:
            n = math.ceil(n * 1.5)
            given, took = self._task.generate_problem(n, random_seed=0), math.inf
            for _ in range(2):  # the first call may load a library
                began = time.thread_time()
                self._task.solve(copy.deepcopy(given))
                took = min(took, time.thread_time() - began)
        return n

    # KernelBench

    def _require_room(self) -> None:
        """Its sizes are meant for a GPU. Tensors on the meta device have no memory."""
        size = 0
        with suppress(Exception), sys.modules["torch"].device("meta"):
            model = self._module.Model(*self._module.get_init_inputs())
            tensors = [*model.parameters(), *filter(wire.is_tensor, self._module.get_inputs())]
            size = sum(one.nbytes for one in tensors)
        if size * _COPIES_HELD > psutil.virtual_memory().available:
            sizes = [f"{k}={x}" for k, x in vars(self._module).items() if type(x) is int]
            raise UnfitError(
                f"its tensors take {quantity(float(size), 'B')}, which is too much for this "
                f"machine: use --set to lower {shortened(', '.join(sizes))}"
            )

    @cached_property
    def _model(self) -> Any:
        return layouts.model_of(self._module.Model, self._arguments)

    def _of_model(self, rng: np.random.Generator) -> tuple[Any, ...]:
        """Most of its inputs are all positive, where a ReLU or a mask could be left out."""
        sys.modules["torch"].manual_seed(int(rng.integers(1 << 63)))
        arguments = tuple(self._module.get_inputs())
        if rng.integers(_SHIFTED) or not self._takes_both_signs:
            return arguments
        return _shifted(arguments)

    @cached_property
    def _takes_both_signs(self) -> bool:
        with suppress(Exception):
            arguments = _shifted(tuple(self._module.get_inputs()))
            return bool(layouts.without_gradients(self._model)(*arguments).isfinite().all())
        return False


def _shifted(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(4 * x - 2 if wire.is_tensor(x) and x.is_floating_point() else x for x in arguments)


def _labelled(cases: Any) -> dict[str, Mapping[str, Any]]:
    is_mapping = isinstance(cases, Mapping) and cases
    if not is_mapping or not all(isinstance(one, Mapping) for one in cases.values()):
        raise UnfitError('CASES maps labels to keyword arguments, such as {"small": {"n": 100}}')
    return by_label(cases)


def _seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % (1 << 32))
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed % (1 << 63))


def _forget_modules(folder: Path, known: set[str]) -> None:
    """The next problem may have files of the same names beside it."""
    for name in sys.modules.keys() - known:
        if Path(getattr(sys.modules[name], "__file__", None) or "/").parent == folder:
            del sys.modules[name]
