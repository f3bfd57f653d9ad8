"""An attempt, from the command to the ledger."""

import shlex
import shutil
from pathlib import Path

import blake3
import pytest

import evidence
from evidence_verify.ops.timing import pairs, totals
from tests.conftest import REPOSITORY
from tests.dashboard.script import examined, rows_of

INPUTS = "def inputs(rng, n=3): return (rng.normal(size=n),)\n"
# The reference wastes so much that no noise hides the gain.
SLOW = f"{INPUTS}def reference(x): return [-x for _ in range(2000)][0]\n"
RIGHT, WRONG = "def solve(x): return -x", "def solve(x): return abs(x)"


def test_a_search_is_counted_ranked_cited_and_bundled(files, cli):
    given = files(SLOW, RIGHT)
    first = cli("referee", *given, "--name", "neg", "--at-least", 2, "--json").json
    assert (first["outcome"], first["exit_code"], first["attempt"]) == ("faster", 0, 1)
    assert first["answer"].startswith(f"Correct on {first['calls']:,} calls, and ")
    assert ", which reaches 2." in first["answer"]
    figures = {key: first[key] for key in ("outcome", "speedup", "speedup_interval")}
    assert first["cases"] == {"default": figures}
    assert first["claims"]["speedup"]["value"] == first["speedup"]
    assert 1 <= first["claims"]["margin/low"]["value"] <= first["speedup_interval"][0] / 2
    comment = cli("comment", "neg").out
    assert (
        comment.startswith(f"### Correct on {first['calls']:,} calls") and "| default |" in comment
    )
    Path("README.md").write_text("It gains <!-- evidence: neg/speedup -->.\n")
    assert cli("render", "README.md").code == 0
    assert cli("bundle", "--doc", "README.md", "-o", "all.zip").code == 0
    assert cli("export", "code", "--ledger", "all.zip", "-o", "code").code == 0
    assert sorted(one.name for one in Path("code").rglob("*.py")) == sorted(given)

    # Another name starts no new count.
    second = cli("referee", *files(SLOW, RIGHT), "--name", "new", "--at-least", 1e6, "--json").json
    assert (second["outcome"], second["exit_code"], second["attempt"]) == ("faster", 3, 2)
    assert second["best"]["speedup"] == first["speedup"]
    third = cli("referee", *files(SLOW, WRONG), "--name", "neg")
    assert (third.code, third.out[:13]) == (3, "Wrong on call")
    assert "This is attempt 3, and the best so far is attempt " in third.out
    assert cli("comment", "neg").out.startswith("### Wrong on call")
    Path("c.yaml").write_text("gain: 1\n")
    assert cli("freeze", "c.yaml", "--set", "gain=neg/speedup").code != 0
    (run,) = cli("show", "neg", "--json").json["runs"]
    assert [one["outcome"] for one in run["ranking"]] == ["faster", "faster", "wrong"]
    assert run["ranking"][0]["speedup_interval"][0] >= run["ranking"][1]["speedup_interval"][0]
    assert "attempt" in cli("show", "neg").out.partition("\n\n")[2].splitlines()[0]
    with evidence.Ledger() as ledger:
        series = next(one for one in ledger.runs() if one.name == "new").cases["default"].judged
    assert pairs.rule_of(series, totals.CONTROL, totals.Rule).confidence == [119, 120]
    assert cli("verify").code == cli("report", "-o", "page.html").code == 0
    rows = rows_of(examined())
    assert [(rows[name]["outcome"], rows[name]["result"]) for name in ("new", "neg")] == [
        ("failed", "faster, in attempt 2"),
        ("failed", "wrong, in attempt 3"),
    ]


def test_a_wrong_call_refuses_every_case_and_can_be_repeated(files, cli):
    problem = f'{SLOW}CASES = {{"few": {{}}, "more of them": {{"n": 5}}}}'
    given = files(problem, "def solve(x): return -x if len(x) < 5 else x")
    found = cli("referee", *given, "--json").json
    assert (found["outcome"], found["speedup"], found["standing"]) == ("wrong", None, "refused")
    assert found["cases"]["more of them"]["outcome"] == "wrong"
    assert found["answer"].endswith(f"Repeat it with: {found['repeat']}")
    again = cli(*shlex.split(found["repeat"])[1:])
    assert again.code == 3
    assert again.out.removeprefix("Wrong: ").strip() in found["answer"]
    files(problem, RIGHT)
    assert cli(*shlex.split(found["repeat"])[1:]).code == 0
    with evidence.Ledger() as ledger:
        (run,) = ledger.runs()
    assert run.report.terms.seed_hash == blake3.blake3(bytes.fromhex(found["seed"])).hexdigest()


@pytest.mark.usefixtures("one_nursery")
@pytest.mark.parametrize(
    ("candidate", "answer"),
    [
        ("def solve(x): 1 / 0", "Failed on call 1: it raised ZeroDivisionError."),
        ("def solve(x): os.kill(os.getpid(), 9)", "Failed on call 1: it was killed by signal 9."),
        ("def solve(x): raise SystemExit(7)", "Failed on call 1: it exited with code 7."),
        ("def solve(x): time.sleep(60)", "Failed on call 1: it gave no answer in "),
        ("open('/no/cuda/weights')", "Failed: it raised FileNotFoundError while"),
        ("def solve(:", "Failed: it raised SyntaxError while it was being loaded."),
        (
            "def solve(x): raise type('a. Correct', (Exception,), {})",
            "Failed on call 1: it raised an",
        ),
        ("def solve(x): return (-y for y in x)", "Wrong on call 1: it returned generator, which"),
    ],
)
def test_a_candidate_that_gives_no_output(candidate, answer, files, ledger):
    found = ledger.referee("x", *files(SLOW, candidate), timeout=1 if "sleep" in candidate else 60)
    assert (found.answer[: len(answer)], found.exit_code, bool(found)) == (answer, 3, False)


@pytest.mark.usefixtures("one_nursery")
@pytest.mark.parametrize(
    ("problem", "why"),
    [
        (INPUTS, "it needs the functions"),
        (f"{INPUTS}def reference(x): return 1", "returns the same output every time would pass"),
        (f"{INPUTS}def reference(x): return x + 1e-15", "returns argument 1 as it is would pass"),
        (f"{SLOW}def check(output, x): return True", "would pass"),
        (
            f"{INPUTS}def reference(x): return time.time_ns()",
            "the reference itself is judged wrong",
        ),
        (f"{INPUTS}def reference(x): return x.nothing", "the reference raised AttributeError"),
        (f"{SLOW}def inputs(rng): return (np.ones(3),)", "its inputs repeat"),
        (f"{SLOW}def check(y, x): return all(a == -b for a, b in zip(y, x))", "an empty output"),
        (f"{SLOW}def inputs(rng): return np.ones(3)", "as a tuple"),
        (f"{SLOW}def inputs(rng): return (os.urandom(8),)", "one seed gave different inputs"),
        (f"{INPUTS}def reference(x): return np.ma.masked_less(x, 0)", "MaskedArray, which is not"),
        (f"{SLOW}CASES = [1]", "CASES maps labels"),
    ],
)
def test_a_problem_that_cannot_be_judged_is_no_attempt(problem, why, files, cli):
    done = cli("referee", *files(problem, RIGHT))
    assert done.code == 2
    assert done.err.startswith("error: the problem cannot be judged: ") and why in done.err
    with evidence.Ledger() as ledger:
        assert ledger.runs() == []


def test_a_reference_that_keeps_its_results_fails_the_test_of_the_clock(files, ledger):
    problem = f"""{INPUTS}kept = {{}}
def reference(x):
    if x.tobytes() not in kept:
        kept[x.tobytes()] = [-x for _ in range(20_000)][0]
    return kept[x.tobytes()]"""
    # Noise could let one of its tries pass, so hardly any ratio is allowed.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evidence.referee.contest._TWICE", (1.99, 2.01))
        with pytest.raises(evidence.InputError, match="running the reference twice took"):
            ledger.referee("x", *files(problem, RIGHT))


def test_workers_that_are_slow_to_start_are_kept(files, ledger):
    candidate = f"open('starts', 'a').write('.')\ntime.sleep(0.6)\n{RIGHT}"
    assert ledger.referee("x", *files(SLOW, candidate)).ruling == "faster"
    assert len(Path("starts").read_text()) < 7  # of 14 rounds


def test_work_for_a_gpu_is_refused(files, cli):
    done = cli(
        "referee", *files(SLOW, "raise RuntimeError('Torch not compiled with CUDA enabled')")
    )
    assert done.code == 2
    assert done.err.startswith("error: the referee times only work on the CPU")


def test_a_worker_cannot_trace_other_processes(files, ledger):
    candidate = """
    def solve(x):
        lines = [line.split() for line in open("/proc/self/status") if line.startswith("CapPrm")]
        raise RuntimeError(int(lines[0][1], 16) >> 19 & 1)
    """
    assert ledger.referee("x", *files(SLOW, candidate)).context == ["It said: 0"]


def test_one_number_is_an_output_and_a_stopped_nursery_holds_nothing_up(files, ledger):
    problem = f"{INPUTS}def reference(x): return {{'least': min(x)}}"
    candidate = "os.kill(os.getppid(), 19)\ndef solve(x): return {'least': x.min()}"
    assert ledger.referee("x", *files(problem, candidate)).speedup


def test_inputs_that_a_table_could_hold_are_refused(files, ledger):
    problem = f"{SLOW}def inputs(rng): return (int(rng.integers(1, 60)),)"
    with pytest.raises(evidence.InputError, match="its inputs repeat"):
        ledger.referee("x", *files(problem, "solve = {x: -x for x in range(60)}.get"))


def test_a_check_can_ask_a_witness(files, ledger, cli):
    problem = """
    def inputs(rng): return tuple(rng.normal(size=(2, 32, 32)).astype("f4"))
    def reference(a, b): return a @ b
    def check(output, a, b, *, witness): return witness.matmul(a, b, output)
    """
    candidate = """
    calls = iter(range(99))
    def solve(a, b): return a @ b + np.float32(next(calls) > 0) * np.eye(32, dtype="f4")
    """
    found = ledger.referee("x", *files(problem, candidate))
    assert (found.report.fault.why, found.calls > 0) == ("the check rejected it", True)
    assert cli("export", "code", "--ledger", ledger.path, "-o", "code").code == 0
    (kept,) = Path("code").rglob("witnesses.zip")
    (run,) = cli("show", "--ledger", kept, "--json").json["runs"]
    assert (run["name"], run["outcome"]) == ("witness/1", "failed")


def test_the_example(cli):
    shutil.copytree(REPOSITORY / "examples/referee", ".", dirs_exist_ok=True)
    assert cli("referee", "problem.py", "candidate.py", "--repeat", "1").code == 0
    assert cli("referee", "problem.py", "cached.py", "--json").json["outcome"] == "wrong"


def test_the_layout_of_algotune(files, ledger):
    task = """
    from AlgoTuneTasks.base import register_task, Task
    @register_task("total")
    class Total(Task):
        def generate_problem(self, n, random_seed=1):
            return {"v": np.random.default_rng(random_seed).random(n).tolist()}
        def solve(self, problem): return {"sums": (sum(problem["v"]), len(problem["v"]))}
        def is_solution(self, problem, solution): return solution == self.solve(problem)
    """
    solver = """
    class Solver:
        calls = 0
        def solve(self, problem, **kwargs):
            self.calls += 1
            return {"sums": (sum(problem["v"]), 7 if self.calls < 2 else 0)}
    """
    found = ledger.referee("x", *files(task, solver), settings={"n": 7})
    assert (found.report.fault.why, found.calls > 0) == ("the check rejected it", True)
    assert found.command.endswith(" --set=n=7")


def test_the_layout_of_kernelbench_with_inputs_of_both_signs(files, ledger):
    model = """
    import torch
    class Model(torch.nn.Module):
        def __init__(self, size):
            super().__init__()
            self.layer = torch.nn.Linear(size, size)
        def forward(self, x): return self.layer(x.relu())
    size = 1 << 20
    def get_inputs(): return [torch.rand(4, size)]
    def get_init_inputs(): return [size]
    """
    # The first call is right, so it has the same weights. The later ones leave the ReLU out.
    new = model.replace("class Model", "class ModelNew").replace(
        "x.relu())", "x.relu() if vars(self).setdefault('first', x.sum()) == x.sum() else x)"
    )
    with pytest.raises(evidence.InputError, match="use --set to lower size=1048576"):
        ledger.referee("x", *files(model, new))
    found = ledger.referee("x", *files(model, new), settings={"size": 8})
    assert (found.ruling, found.calls > 0) == ("wrong", True)
    assert "where rounding explains" in found.answer
