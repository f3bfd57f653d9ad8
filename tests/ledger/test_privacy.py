"""What may enter a ledger, and what may leave it. Every secret here is made up."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import evidence
from evidence.ledger.write import privacy
from evidence.text.job_log import inert
from evidence.text.redaction import MARK, public_names
from evidence.witness import fleet
from tests.conftest import shared, snapshot

KEY = "sk-proj-" + "MadeUp0123" * 3
SUITE = f"""
import os, pytest
SOURCES = ["postgres://app:madeup{{}}@db.invalid/x".format(n) for n in (1, 2)]
@pytest.mark.parametrize("source", [*SOURCES, "/home/madeup/x.bin", "--token madeup", "##[error]"])
def test_load(benchmark, source): benchmark(len, source)
@pytest.mark.parametrize("token", ["madeup9z"])
def test_login(benchmark, token): benchmark(len, token)
def test_fails(benchmark): raise ValueError("a\\n##[error]b {KEY}")
"""


def stored(folder="ledger"):
    return b"".join(snapshot(folder).values()).lower()


@contextmanager
def without_the_gate(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(privacy, "admitted", lambda fields: fields)
        patch.setattr(privacy, "refuse_file", lambda *_: None)
        patch.setattr(privacy, "secret_names", lambda _: [])
        with evidence.Ledger("ledger") as ledger:
            yield ledger


@pytest.mark.parametrize(
    "line",
    [
        f'API_KEY = "{KEY}"',
        'password = "madeupword"',
        'api_key: str = "madeup123"',
        'os.environ["DB_PASSWORD"] = "made-up!"',
        "export PGPASSWORD=madeupword",
        "db_password: madeup123",
        '{"command": "curl -H \'Authorization: Bearer madeup123\' localhost"}',
        '["tool", "--token", "madeup123"]',
        "url = 'postgres://app:madeup@db.invalid/x'",
        "aws_secret_access_key = Mad3/Up0aB1cD2eF3/gH4iJ5kL6mN7",
        "-----BEGIN OPENSSH PRIVATE KEY-----\nMadeUpMadeUp",
        "print('from-the-environment')",
        'os.environ.get("API_KEY", "madeup123")',
        "run ${TOKEN:-madeup123}",
        'API_KEY = b"madeup123"',
        'API_KEY = ("madeup123"\n)',
        'const apiKey: string = "madeup123";',
        '#define API_KEY "madeup123"',
        "<password>madeup123</password>",
        '{"name": "API_KEY", "value": "madeup123"}',
        'get(url, auth=("app", "madeupword"))',
        "app:madeupword@tcp(db.invalid)/x",
        "postgres://app:Made/Up0123abc@db.invalid/x",
        "Server=db.invalid;Pwd=madeup123;",
        'token = "00000000-0000-4000-8000-000000000000"',
        "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nMadeUpMadeUp",
        f'"a\\n{KEY}"',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_with_a_secret_is_refused(ledger, monkeypatch, line, encoding):
    monkeypatch.setenv("SERVICE_TOKEN", "from-the-environment")
    Path("m.py").write_text(f"# This is the measuring code.\n{line}\n", encoding)
    with pytest.raises(evidence.InputError, match=r"'m\.py' holds a secret in line 2: "):
        ledger.attach("m.py")
    assert not Path("ledger/blobs").exists()


def test_all_of_a_file_is_searched_and_a_mistake_can_be_overruled(monkeypatch):
    data = b"0.5,\n" * 300_000 + KEY.encode()
    assert privacy.secret_line([data[:-20], data[-20:]]) == 300_001
    monkeypatch.setenv("EVIDENCE_NOT_SECRET", f"other {KEY}")
    assert privacy.secret_line([data]) is None


@pytest.mark.parametrize(
    "text",
    [
        '"total_token_throughput": 281.24,',
        '"mean_token": 1.5e3, "token": "12.5ms", "token_embd": "Q4_K_M", "eos_token": "<end123>"',
        "token = next(tokens); password: str = config.password2",
        'api_key = os.environ["API_KEY"]; other(api_key="EMPTY", password="your-password")',
        "Time to first token: p99, with Bearer authentication",
        "postgres://user:password@localhost and postgres://postgres:postgres@localhost",
        "BenchmarkParse/token=ident/size1024-8 BenchmarkLogin/auth=oauth2-8",
        "hf_GPT2ForSequenceClassification sk-learn-RandomForestClassifier-100",
        'Token: "#d8dee9"; self.cookie = hide_cookie2; "git://[repo[:]][ref@]path"',
        "forward_pass=net50x --llvm-pass=mem2reg SORT_KEY=column1 next_token: model3",
        'os.getenv("API_KEY", "sk-no-key-required"); OpenAI(api_key="ollama")',
        'os.environ.get("DB_PASSWORD", "postgres"); names = ["API_KEY", "region1"]',
        "--- PASS: TestPool2D",
        "Sign/private_key=secp256k1 Seal/secret=chacha20 Count/token=cl100k_base",
        f'"token_bucket.py": "{"9f86d081" * 8}", password_hash: {"9f86d081" * 4}',
        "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 sk-ResNet50Classifier-large",
        'parser.add_argument("--password", "--passphrase")',
        "oci://image:latest@sha256:ab http://localhost:8000?to=a@b.invalid",
        "GET /home/feed/items and /Users/42/posts",
        "docker run -u 1000:1000 tool --password=$PASSWORD/median",
    ],
)
def test_what_only_speaks_of_secrets_is_none(ledger, monkeypatch, text):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    assert privacy.secret_line([text.encode()]) is None
    assert ledger.claim(text, reason=text).reason == text


def test_ordinary_names_stay_and_the_others_stay_distinct():
    plain = ["Lex/token=ident-8", "first token: p99", "GET /home/feed", "llm --token-healing on"]
    assert [*public_names(plain).values()] == plain
    assert [*public_names(["curl -H 'Cookie: a=b'"]).values()] == [f"curl -H 'Cookie: {MARK}'"]
    assert public_names(["t[/home/a/x]", "t[~/x]", r"t[C:\\Users\\b\\x]", f"t[1-{KEY}]"]) == {
        "t[~/x]": "t[~/x]",
        "t[/home/a/x]": "t[~/x] #2",
        r"t[C:\\Users\\b\\x]": r"t[~\\x]",
        f"t[1-{KEY}]": f"t[1-{MARK}]",
    }


@pytest.mark.parametrize("home", ["/var/home/a", "/mnt/c/Users/a", "/mnt/nfs/home/a", "c:/users/a"])
def test_a_home_folder_is_known_wherever_it_is_mounted(home):
    assert [*public_names([f"t[{home}/x]"]).values()] == ["t[~/x]"]


def test_a_case_keeps_its_number_when_the_others_are_deselected():
    Path("test_b.py").write_text(SUITE)
    options = ["--evidence", "--evidence-max-time", "10ms", "-k", "madeup2"]
    subprocess.run([sys.executable, "-m", "pytest", *options], capture_output=True, check=True)
    medians = [name for name in evidence.verify().claims if name.endswith("/median")]
    assert medians == [f"test_b.py::test_load[postgres://{MARK}@db.invalid/x] #2/median"]


@pytest.mark.parametrize("folder", ["results", "more-results", "histories"])
def test_real_results_hold_no_secret(folder):
    files = [file for file in shared(folder).rglob("*") if file.is_file()]
    assert files and [file for file in files if privacy.secret_line([file.read_bytes()])] == []


def test_texts_lose_their_secrets_and_a_name_with_one_is_refused(ledger):
    conditions = {"db": {"password": "madeup"}, "input": Path("/home/madeup/x"), "tokens": "many"}
    run = ledger.record("x", [1, 2], unit="s", conditions=conditions, data=f"by {KEY}")
    ledger.note(f"It ran with {KEY} in /Users/madeup/p.")
    ledger.discard(run.series, reason=f"{KEY} expired")
    with pytest.raises(evidence.InputError, match=re.escape(f"the name 'y {MARK}' holds a")):
        ledger.record(f"y {KEY}", [1, 2], unit="s")
    ledger.seal()
    assert f"{MARK} expired" in ledger.lookup("x/min").reason
    assert b"madeup" not in stored() and b"~/x" in stored() and b"many" in stored()
    assert evidence.bundle("b.zip").audit.ok


def test_an_import_keeps_a_hash_and_names_without_secrets(cli):
    commands = [f"/home/madeup/curl -H 'Authorization: Bearer madeup{n}'" for n in (1, 2)]
    results = [{"command": command, "times": [1, 2], "user": 1} for command in commands]
    results.append({"command": "tool madeup8y", "parameters": {"api_key": "madeup8y"}, "mean": 1})
    Path("h.json").write_text(json.dumps({"results": results, "host": "madeup.invalid"}))
    refused = cli("import", "h.json", "--keep-original")
    assert refused.code == 2 and "h.json holds a secret in line 1: leave out" in refused.err
    (file,) = cli("import", "h.json", "--json").json["files"]
    name = f"~/curl -H 'Authorization: Bearer {MARK}'"
    assert {f"{name}/user/mean", f"{name} #2/user/mean"} < file["claims"].keys()
    assert b"madeup" not in stored() and not Path("ledger/blobs").exists()


def test_pytests_ids_lose_their_secrets():
    Path("test_b.py").write_text(SUITE)
    options = [
        "-q",
        "--evidence",
        "--evidence-max-time",
        "10ms",
        "-k",
        "postgres or error or login",
    ]
    command = [sys.executable, "-m", "pytest", "test_b.py", *options]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    name = f"test_b.py::test_load[postgres://{MARK}@db.invalid/x]"
    assert {f"{name}/min", f"{name} #2/min"} < evidence.verify().claims.keys()
    assert b"madeup" not in stored() and "## [error]" in out and "##[" not in out


def test_a_suite_records_no_secret_and_gives_the_runner_no_command(cli, git, caplog):
    Path("test_b.py").write_text(SUITE)
    git("init", "-q"), git("add", "."), git("commit", "-qm", "1")
    revisions = "--rev", "HEAD", "--rev", "HEAD"
    ran = cli(
        "compare", "--pytest", "-k 'token or login or fails'", *revisions, "-r", "1", "--name", "s"
    )
    assert f"s/test_b.py::test_load[--token {MARK}]/ratio" in evidence.verify().claims
    log = ran.out + ran.err + caplog.text
    assert b"madeup" not in stored() and "## [error]b" in log and "##[" not in log


def test_no_output_is_a_command_and_data_keeps_its_names(cli, ledger):
    ledger.record(name := "::error::a ##[error]b", [1, 2], unit="s"), ledger.seal()
    for command in (["show"], ["log"], ["show", "--json"], ["show", f"{name}x"]):
        said = "".join(cli(*command)[1:])
        assert "error]b" in said and not re.search(r"(?m)##\[|^\s*::", said)
    assert f"{name}/min" in cli("show", "--json").json["claims"]
    assert name in cli("export", "claims").out
    assert inert("a::b\r  ::warning::c\n##vso[task]") == "a::b\r  : :warning::c\n## vso[task]"


@pytest.mark.parametrize("place", ["attachment", "name", "conditions", "note", "reason"])
def test_a_stored_secret_is_not_published_and_the_remedy_works(cli, git, monkeypatch, place):
    git("init", "-q"), git("init", "-q", "--bare", "origin")
    Path("m.py").write_text(KEY)
    with without_the_gate(monkeypatch) as ledger:
        ledger.record("clean", [1, 2], unit="s")
        run = ledger.record(
            f"x/{KEY}" if place == "name" else "x",
            [1, 3],
            unit="s",
            attachments=[ledger.attach("m.py")] if place == "attachment" else [],
            conditions={"password": "madeup"} if place == "conditions" else None,
        )
        ledger.note(KEY if place == "note" else "Fine.", about="x")
        if place == "reason":
            ledger.discard(run.series, reason=KEY)
    commands = ["bundle -o b.zip", "report --site site", "report x -o x.html", "report -o r.md"]
    for command in [*commands, "comment x", "push --remote ./origin"]:
        ran = cli(*command.split())
        assert ran.code == 2 and "holds a secret" in ran.err and "madeup" not in ran.err.lower()
    assert {path.name for path in Path().iterdir()} == {".git", "origin", "ledger", "m.py"}
    assert git("ls-remote", "origin") == ""
    assert cli("verify").code == cli("report", "clean", "-o", "clean.html").code == 0
    assert cli(*shlex.split(re.search("`evidence (extract .*)`", ran.err)[1])).code == 0
    assert b"madeup" not in stored("NEW")
    assert cli("bundle", "-o", "b.zip", "--ledger", "NEW").code == 0


def test_a_workers_address_is_not_its_name():
    first, again = (fleet._label(f"tcp://madeup.invalid:{port}") for port in (1, 2))
    assert re.fullmatch("worker-[0-9a-f]{6}", first) and again == first
    assert fleet._label("rack 1") == "rack 1"


def test_a_stored_name_can_still_be_retired(monkeypatch):
    with without_the_gate(monkeypatch) as ledger:
        ledger.claim(KEY, reason="none")
    with evidence.Ledger("ledger") as ledger:
        assert ledger.retire(KEY, reason="it leaked") == [KEY]


def test_a_bundle_takes_no_file_with_a_secret(cli, ledger):
    ledger.record("x", [1, 2], unit="s"), ledger.seal()
    Path("run.sh").write_text(f"tool {KEY}")
    ran = cli("bundle", "-o", "b.zip", "--include", "run.sh")
    assert ran.code == 2 and "run.sh holds a secret in line 1" in ran.err
