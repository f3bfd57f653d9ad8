"""The answer comes first, a remark comes once, and each refusal says what to do next."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evidence
from tests.conformance import FOLDER
from tests.conftest import REPOSITORY
from tests.measurement.conftest import blind, neighbour, rig  # noqa: F401

CONFLICT = "<<<<<<< HEAD\n{}=======\n{}>>>>>>> other\n"
UNWATCHED = "not checked for throttling, which could not be observed"
BUSY = (
    "too noisy: load from other programs was 40 % (limit 10 %), so a config cannot cite this, "
    "and a document flags it. "
    "Use `evidence compare`, which copes with load, or raise --max-load."
)


@pytest.fixture
def machine(request):
    request.getfixturevalue("neighbour")(0.4)
    return request.getfixturevalue("rig")


def test_a_noisy_run_names_the_remedies_wherever_it_is_shown(cli, request):
    request.getfixturevalue("neighbour")(0.4)
    Path("c.toml").write_text("a = 1\n")
    assert cli("run", "true", "--name", "first", "-r", 3).code == 0
    commands = (
        ["run", "true", "--name", "x", "-r", 3],
        ["run", "true", "true 2", "-r", 3],
        ["show"],
        ["show", "x"],
        ["show", "x", "--tree"],
        ["show", "--all"],
        ["diff"],
        ["check", "--verbose"],
        ["verify", "--verbose"],
        ["freeze", "c.toml", "--set", "a=x/median"],
    )
    for command in commands:
        said = "".join(cli(*command)[1:])
        once = ["load from other programs was 40 % (limit 10 %)", BUSY.partition("flags it. ")[2]]
        assert said.count(once[1]) == 1 and once[0] in said and "refused" not in said, command
        assert said.count("throttling") <= 1 and "not observable" not in said, command
    claim = cli("show", "--json").json["claims"]["x/median"]
    assert (claim["standing"], claim["notes"]) == ("refused", [UNWATCHED])
    assert (
        claim["reason"]
        == "series 'x' failed its check: load from other programs was 40 % (limit 10 %)"
    )


def test_a_noisy_number_is_explained_where_it_is_written_and_checked(cli, machine, ledger):
    name = "test_a.py::test_b"
    machine.measure(ledger, name, runs=3, max_load=0.5), ledger.seal()
    Path("c.toml").write_text("a = 1\n")
    assert cli("freeze", "c.toml", "--set", f"a={name}/median").code == 0
    machine.measure(ledger, name, runs=3), ledger.seal()
    Path("d.md").write_text("It takes <!-- evidence: */median -->.\n")
    busy = BUSY.replace("compare", "compare --pytest").replace("--max", "--evidence-max")
    marked = f'{name}/median is marked "(refused)" until you measure and render again; {busy}'
    assert marked in cli("render", "d.md").out and busy in cli("show").out
    assert f"a: kept from an earlier run; the newest run: {busy}" in cli("freeze", "c.toml").out
    code, out, _ = cli("verify", "--doc", "d.md")
    assert code == 0 and "figures: too noisy (" in out and "The arithmetic is right, but" in out
    assert f'{name}/median: too noisy, so marked "(refused)"' in out and busy in out
    assert (
        "foreign load" not in out + cli("show", name, "--tree").out and "failed a check" not in out
    )


def test_python_is_told_its_own_remedies(machine, ledger):
    said = machine.measure(ledger, runs=3).text(verbose=True)
    assert said.endswith(UNWATCHED)
    assert "Use `ledger.compare`, which copes with load, or raise max_load." in said


def test_a_regression_is_not_called_what_a_noisy_run_is(cli, machine, ledger):
    for name, ratio in (("slow", 1.25), ("same", 1)):
        machine.compare(ledger, ratio, name, runs=20, fail_if_slower=0.05)
    machine.measure(ledger, "noisy", runs=3), ledger.seal()
    rows = [" ".join(line.split()) for line in cli("show").out.splitlines()]
    assert "noisy 7.812 ms ±0.0 % 3 - too noisy" in rows
    assert "slow +25.00 % (+25.00 to +25.00) 20 - slower, over the limit of 5 %" in rows
    assert "same +0.00 % (+0.00 to +0.00) 20 - within the limit of 5 %" in rows


def test_verify_answers_first_and_says_each_remark_once(cli, machine, ledger):
    machine.measure(ledger, runs=3, max_load=0.5), ledger.seal()
    Path("c.toml").write_text("a = 1\nb = 1\nc = 3\nd = 4\n")
    frozen = cli("freeze", "c.toml", "--set", "a=x/median", "--set", "b=x/max").out
    assert frozen.startswith("Froze 2 keys in c.toml; 2 changed.") and frozen.count("looser") == 1
    Path("c.toml").write_text(Path("c.toml").read_text().replace("= 0.", "= 1."))
    lines = cli("verify", "--config", "c.toml", "--verbose").out.splitlines()
    assert lines[0] == "FAILED with 2 errors." and "c.toml:2: b is 1." in lines[2]
    assert lines[3:7] == [
        "  To mend: `evidence freeze` writes the measured value back.",
        "note [config-note] c.toml: a, b: a limit of 50 % on load from other programs is looser "
        "than the default 10 %",
        f"note [config-note] c.toml: a, b: {UNWATCHED}",
        "note [config-unbound] c.toml: c = 3, d = 4: typed by hand, and so not checked",
    ]
    findings = cli("verify", "--config", "c.toml", "--json").json["findings"]
    messages = [finding["message"] for finding in findings]
    assert len(messages) == 8 and "d = 4: typed by hand, and so not checked" in messages


@pytest.mark.parametrize("command", ["verify", "check", "log", "show", "diff"])
def test_the_formats_own_terms_stay_out_of_the_terminal(cli, ledger, command):
    for value in (1, 2):
        ledger.record("a", [value], unit="s"), ledger.seal()
    cli(command)  # so that the cache is warm
    out = cli(command).out
    assert not [word for word in ("open", "unchecked", "seal", "node", "blob") if word in out]


def test_diff_leads_with_its_answer_and_gives_the_rest_on_request(cli, ledger):
    for value in (1, 2):
        ledger.record("a", [value, 2 * value], unit="s"), ledger.seal()
    answer, _, row, *rest = cli("diff").out.splitlines()
    assert answer.startswith("6 changed and 0 unchanged") and row.startswith("a/median")
    assert rest[-1] == "--all has 5 more figures, such as means and spreads."
    assert "a/stdev" in cli("diff", "--all").out


@pytest.mark.parametrize(
    "command", ["show", "verify", "check", "log", "trend", "note x", "run true --name x"]
)
def test_conflict_markers_in_the_ledger_name_merge(cli, command):
    shutil.copytree(FOLDER / "discarded", "ledger")
    text = Path("ledger/root.json").read_text()
    Path("ledger/root.json").write_text(CONFLICT.format(text, text))
    ran = cli(*command.split())
    assert ran.code == 2 and "run `evidence merge`, which keeps" in ran.out + ran.err
    (finding,) = cli("verify", "--json").json["findings"]
    assert finding["message"] == "the file has conflict markers from an unfinished git merge"
    assert (cli("merge").code, cli("verify").code) == (0, 0)


@pytest.mark.parametrize("file", ["c.yaml", "c.yaml.evidence.json"])
@pytest.mark.parametrize("command", ["freeze c.yaml", "verify --config c.yaml"])
def test_conflict_markers_in_a_config_name_merge(cli, ledger, file, command):
    ledger.record("a", [1], unit="s")
    Path("c.yaml").write_text("a: 0\n")
    evidence.freeze("c.yaml", values={"a": "a/median"}, ledger=ledger)
    Path(file).write_text(CONFLICT.format(*[Path(file).read_text()] * 2))
    ran = cli(*command.split())
    said = ran.out + ran.err
    assert ran.code == 2 and said.count("keep one side") == said.count("`evidence merge`") == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\n---\nb: 2\n", "a second document, from line 3"),
        ("a: 1\nb:\t2\n", "line 2 has a tab"),
        ("%YAML 1.3\n---\na: 1\n", "only YAML 1.1 and 1.2"),
        ("a: 1\nb: !Ref x\n", "a value at line 2 cannot be read"),
        ("a: 1\nb: =\n", "a value at line 2 cannot be read"),
        ("a: 1\nb: 2020-13-45\n", "month must be"),
        ("a: 1\n? {b: 1}\n: 2\n", "a value at line 2 cannot be read"),
        ("a: 1\nb: &x 1\nc: &x 2\n", "no such key"),
    ],
)
def test_valid_yaml_is_not_called_invalid(cli, ledger, text, cause):
    ledger.record("a", [1], unit="s"), ledger.seal()
    Path("c.yaml").write_text(text)
    plan = cli("qualify", "c.yaml")
    assert plan.code == 2 and cause in plan.err and len(plan.err.splitlines()) == 1
    assert "not valid" not in plan.err + cli("freeze", "c.yaml", "--set", "a=a/median").err


def test_invalid_yaml_still_is(cli):
    Path("plan.yaml").write_text("a: [\n")
    assert "is not valid YAML" in cli("qualify").err
    Path("plan.yaml").write_text(CONFLICT.format("a: 1\n", "a: 2\n"))
    assert "conflict markers" in cli("qualify").err


def test_an_error_without_a_ledger_or_a_marker_says_how_to_start(cli):
    starts = "`pytest --evidence`, `evidence run --name NAME` or `evidence import` starts one"
    assert starts in cli("show").err
    (finding,) = json.loads(cli("verify", "--json").out)["findings"]
    assert finding["message"] == "there is no ledger here: ledger does not exist"
    evidence.Ledger().close()
    for file, marker in (("a.md", "<!-- evidence: NAME/median -->"), ("a.tex", r"\evidence{NAME")):
        Path(file).write_text("Words.\n")
        assert marker in cli("render", file).err


def test_the_tests_tell_all_that_they_skipped_in_one_line():
    Path("test_some.py").write_text(
        "import pytest\n"
        "@pytest.mark.parametrize('why', ['a is absent', 'a is absent', 'b is\\nabsent'])\n"
        "def test_it(why): pytest.skip(why)\n"
    )
    command = [sys.executable, "-m", "pytest", "-c", REPOSITORY / "pyproject.toml", "test_some.py"]
    command += ["-p", "tests.conftest", "-p", "no:cacheprovider", "-n", "1"]
    out = subprocess.run(command, capture_output=True, text=True).stdout
    said = [line for line in out.splitlines() if "absent" in line]
    assert said == ["Skipped 3: 2 because a is absent; 1 because b is absent."]
