"""The options of timing, in groups. docs/timing.md explains them.

The groups type Python's keywords. The command line and the pytest plugin make their flags from
them, at every start, so this module imports nothing. An option that is left out has the default of
the `Plan`, `Recipe` or `Request` that it goes to.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

if TYPE_CHECKING:
    from evidence.measurement.cuda.timer import CudaTimer
    from evidence.runs.handles import Attachment


class Option:
    """`usage` is the flags, the long one last, and then what they take, as --help shows that.

    A command line gives a value of the type `parsed`. `read` names the function in `text.amounts`
    that takes each text further, and the `bounds` are those of a pydantic `Field`.
    """

    def __init__(
        self, usage: str, help: str, read: str = "", parsed: Any = str, **bounds: Any
    ) -> None:
        self.flags = [word for word in usage.split() if word.startswith("-")]
        self.metavar = " ".join(usage.split()[len(self.flags) :]) or None
        self.parsed = parsed if self.metavar else bool
        self.help, self.read, self.bounds = help, read, bounds

    def value(self, given: Any, flag: str) -> Any:
        """What a Python caller would have passed."""
        if not self.read:
            return given
        from evidence.text import amounts

        read = getattr(amounts, self.read)
        return read(given, flag) if isinstance(given, str) else [read(one, flag) for one in given]


def flags_of(*groups: type) -> dict[str, Option]:
    """The options that a command line can give, by their keywords."""
    hints = {name: hint for group in groups for name, hint in group.__annotations__.items()}
    return {name: h.__metadata__[0] for name, h in hints.items() if hasattr(h, "__metadata__")}


def _each(usage: str, help: str) -> Option:
    return Option(usage, f"{help} Give it once, or once for each command.", parsed=list[str])


def _share(flag: str, help: str, **bounds: Any) -> Option:
    return Option(f"{flag} P%", help, "percentage", **bounds)


def _time(flag: str, help: str) -> Option:
    return Option(f"{flag} TIME", help, "seconds", gt=0, allow_inf_nan=False)


Texts = str | Sequence[str] | None
File = str | PathLike[str] | None
Work = float | tuple[float, str]


class Sampling(TypedDict, total=False):
    runs: Annotated[int | None, Option("-r --runs N", "Exactly this many runs.", parsed=int, ge=1)]
    max_time: Annotated[
        float | None, _time("--max-time", "Stop after this long, such as 200ms or 2min.")
    ]
    warmup: Annotated[
        int, Option("-w --warmup N", "Make this many untimed runs first.", parsed=int, ge=0)
    ]
    affinity: Annotated[
        Sequence[int] | None,
        Option("--affinity CORES", "Use only these cores, such as 2 or 0,4-7.", "cores"),
    ]
    path: Annotated[
        str | None, Option("--path TEXT", "A label for what is timed. Default: end to end.")
    ]
    data: Annotated[
        str | None, Option("--data TEXT", "A label for the input, such as zeros or real.")
    ]
    progress: bool


class Guards(TypedDict, total=False):
    max_load: Annotated[
        float, _share("--max-load", "How much of the CPU other programs may use. Default: 10%.")
    ]
    max_drift: Annotated[
        float, _share("--max-drift", "How much the CPU's speed may change. Default: 5%.")
    ]
    backends: Annotated[
        Sequence[int | str],
        Option(
            "--backend PID|NAME",
            "A process that is part of the benchmark, and so is not counted as load.",
            "process",
            list[str],
        ),
    ]


class Calls(TypedDict, total=False):
    """How paired calls are timed."""

    clock: Annotated[
        Literal["own", "cpu", "wall"],
        Option(
            "--clock own|cpu|wall",
            "The clock. Default: own, which leaves out waits for a free core.",
        ),
    ]
    min_time: Annotated[
        float,
        _time(
            "--min-time",
            "Time each side for at least this long, to meet rare costs. Default: 0.5s.",
        ),
    ]


class Rule(Calls, total=False):
    """How a comparison is judged."""

    fail_if_slower: Annotated[
        float | None, _share("--fail-if-slower", "The limit: how much slower is too much.")
    ]
    precision: Annotated[float, _share("--precision", "What counts as equal. Default: 0.5%.", gt=0)]
    aa_band: Annotated[
        float | None, _share("--aa-band", "How far the baseline may differ from itself.", gt=0)
    ]
    runner: Annotated[
        str | None,
        Option(
            "--runner NAME",
            "A name that tells this machine from others of its kind.",
            min_length=1,
            max_length=200,
        ),
    ]


class Pairing(Rule, total=False):
    """What a suite's comparisons cannot do, on top of the rule."""

    together: Annotated[bool, Option("--together", "Start a round's runs at once on one core.")]
    same_output: Annotated[
        bool | Callable[[Any, Any], object], Option("--same-output", "Fail if the outputs differ.")
    ]


class Size(TypedDict, total=False):
    fail_if_larger: Annotated[
        float | None, _share("--fail-if-larger", "How much more peak memory is too much.")
    ]


class Rate(TypedDict, total=False):
    work: Annotated[
        Work | None,
        Option(
            "--work 'N UNIT'",
            "The work that one run does, such as '64 MB', to get a rate.",
            "amount",
        ),
    ]


class Functions(Sampling, Guards, total=False):
    setup: Callable[[], object] | None
    prepare: Callable[..., object] | None
    cleanup: Callable[[], object] | None
    check: Callable[..., object] | None
    timer: "Callable[[], float] | CudaTimer"
    memory: Annotated[bool, Option("--memory", "Also record each function's peak memory.")]
    attachments: "Iterable[Attachment]"


class Programs(Sampling, Guards, total=False):
    """What commands and suites share."""

    setup: Annotated[Texts, _each("-s --setup CMD", "Run this once before timing.")]
    cleanup: Annotated[Texts, _each("-c --cleanup CMD", "Run this once after timing.")]
    show_output: Annotated[bool, Option("--show-output", "Let the commands print.")]
    copy: Annotated[
        Sequence[str],
        Option("--copy FILE", "Put this untracked file in each checkout.", parsed=list[str]),
    ]


class Commands(Programs, total=False):
    prepare: Annotated[Texts, _each("-p --prepare CMD", "Run this, untimed, before every run.")]
    input: Annotated[File, Option("--input FILE", "Feed this file to each run's standard input.")]
    shell: Annotated[bool, Option("--shell", "Run the timed commands with /bin/sh, or cmd.")]
    ignore_failure: Annotated[bool, Option("-i --ignore-failure", "Time non-zero exits too.")]


class Suites(Programs, total=False):
    python: Annotated[File, Option("--python PROGRAM", "The Python of --pytest or --asv.")]
    bench: Annotated[str | None, Option("--bench REGEX", "Only these benchmarks of --asv.")]
    timeout: Annotated[
        float, _time("--timeout", "After this long, a step of a suite has hung. Default: 60s.")
    ]


class Markdown(TypedDict, total=False):
    markdown: Annotated[File, Option("--markdown FILE", "Write the results here, in Markdown.")]


# The keywords of each call


class MeasureOptions(Functions, Rate, total=False):
    processes: int | None


class CompareOptions(Functions, Pairing, Size, Rate, total=False):
    pass


class CasesOptions(Functions, Pairing, Size, total=False):
    """`prepare` and `work` may be functions that take a case."""

    work: Work | Callable[..., Work] | None


class CommitsOptions(Commands, Rate, total=False):
    labels: Annotated[Texts, _each("-n --command-name TEXT", "A label for the command.")]
    parameters: Mapping[str, Iterable[object]]


class TimeOptions(CommitsOptions, Markdown, total=False):
    csv: Annotated[File, Option("--csv FILE", "Write the ranked table here, in seconds.")]


class CompareCommandsOptions(TimeOptions, Pairing, Size, total=False):
    pass


class SuiteOptions(Suites, Rule, Size, Markdown, total=False):
    allow_changed: Annotated[
        bool, Option("--allow-changed", "Pass a removed, skipped or changed benchmark.")
    ]


class SuiteCommitsOptions(Suites, Calls, total=False):
    pass


class BisectOptions(Commands, Suites, Pairing, total=False):
    pass
