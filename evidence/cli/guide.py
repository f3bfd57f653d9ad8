"""What `--help` says beside the options: each command's job, a line about it, and examples."""

from typing import Any

from typer.core import TyperGroup

# A command's line, and then its examples without the word `evidence`.
JOBS: dict[str, dict[str, tuple[str, ...]]] = {
    "Start": {
        "init": ("Set a project up.", "init", "init --ci --pre-commit", "init --ci gitlab"),
        "doctor": ("Say how noisy this machine is, and what to change.", "doctor"),
    },
    "Measure": {
        "run": (
            "Time commands, or add to a suite's history.",
            "run 'gzip -kf big.tar' --name gzip",
        ),
        "compare": (
            "Find out whether a change is faster or slower.",
            "compare ./old ./new --name change",
            "compare --pytest tests/bench --rev main --rev HEAD --fail-if-slower 5%",
            "compare --asv --rev main --fail-if-slower 5%",
            "compare --suite 'go test -bench . ./...' --rev main --fail-if-slower 5%",
        ),
        "referee": (
            "Check and time code that nobody has read.",
            "referee problem.py candidate.py --name sort --at-least 1.2",
        ),
        "import": ("Record another tool's results.", "import results.json"),
        "judge": (
            "Check a result against somebody else's figure.",
            "judge change --figure=-5% --spread 1% --by 'the vendor'",
        ),
    },
    "Look at results": {
        "show": ("List the benchmarks, or show one.", "show", "show gzip", "show --all"),
        "diff": ("Set two sets of results side by side.", "diff", "diff old.json new.json"),
        "trend": ("Show each benchmark over the commits.", "trend", "trend gzip -o gzip.svg"),
        "bisect": (
            "Find the commit that changed a benchmark.",
            "bisect ./bench --good HEAD~20 --bad HEAD",
        ),
        "log": ("List what was recorded, newest first.", "log -n 5"),
    },
    "Publish numbers": {
        "render": ("Write results into Markdown or LaTeX.", "render README.md"),
        "freeze": (
            "Write results into a config.",
            "freeze service.yaml --set gzip.p50_ms=gzip/median",
        ),
        "report": ("Write a web page or a Markdown summary.", "report -o page.html"),
        "comment": ("Write a suite's comment for a pull request.", "comment pr"),
        "note": (
            "Record your own words about a result.",
            "note 'Measured on a laptop.' --kind limit --about gzip",
        ),
        "export": ("Write results or samples for other tools.", "export samples -o samples.csv"),
        "bundle": ("Pack the results and what cites them in a zip.", "bundle -o paper.zip"),
        "sign": ("Sign the results with an SSH key.", "sign --key ~/.ssh/id_ed25519"),
        "attest": (
            "Have a GitHub workflow sign them in a public log.",
            "attest --pushed artifacts --json",
            "attest --keep attestation.json",
        ),
    },
    "Check numbers": {
        "verify": (
            "Recompute every number from its samples.",
            "verify",
            "verify --doc README.md --config service.yaml",
            "verify --signed-by acme/sort/benchmarks.yml",
        ),
        "check": ("Verify all that the project lists, as a CI step.", "check --base origin/main"),
        "reproduce": (
            "Set your results beside an author's.",
            "reproduce paper.zip --tolerance 10%",
        ),
    },
    "Share a ledger": {
        "pull": ("Fetch the results from their git branch.", "pull"),
        "push": ("Send the results to their git branch.", "push"),
        "merge": ("Join ledgers, or end a git conflict in one.", "merge", "merge ../other/ledger"),
    },
    "Correct the record": {
        "discard": ("Withdraw a bad run.", "discard gzip --run --reason 'a backup was running'"),
        "rename": ("Carry a benchmark's history over to a new name.", "rename gzip compress"),
        "retire": ("Say that a name is no longer measured.", "retire gzip --reason 'we use zstd'"),
        "repair": ("Restore damaged files from git or a copy.", "repair"),
        "extract": (
            "Copy what is sound and wanted to a new ledger.",
            "extract smaller --last 10 --reason 'to save space'",
        ),
    },
    "Test a machine": {
        "qualify": ("Find out whether it carries a load.", "qualify --init", "qualify plan.yaml"),
        "witness": ("Check that a device computes correctly.", "witness survey --size 64"),
    },
}
WITNESS = {
    "survey": ("Time a set of kernels, and check their results.", "witness survey --size 64"),
    "replay": ("Repeat a survey on another device.", "witness replay --device cpu:0"),
    "soak": ("Check every core under load.", "witness soak --max-time 30s"),
}
COMMANDS = {name: said for commands in JOBS.values() for name, said in commands.items()} | WITNESS


def help_of(name: str) -> dict[str, Any]:
    """The arguments that give a command its line and its examples."""
    line, *examples = COMMANDS[name]
    title = "Examples" if examples[1:] else "Example"
    lines = "\n".join(f"  evidence {example}" for example in examples)
    return {"name": name, "short_help": line, "epilog": f"\b\n{title}:\n{lines}"}  # \b: as it is


class ByJob(TyperGroup):
    """typer groups commands only through rich, which would make `--help` slow."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), said[0]) for name, said in commands.items()]
                )
