"""Every token here is made up. In the table, each secret stands between « and »."""

import re
from pathlib import Path

import pytest

from evidence.text.redaction import MARK, redact

QUICK = "run", "-r", "1", "--max-load", "100%", "--name", "x"


@pytest.mark.parametrize(
    "marked",
    [
        "API_KEY=«madeup» PGPASSWORD='«made up»' HF_TOKEN=\"«x y»\" run",
        "tool --token «madeup» --api-key=«madeup» --clientSecret «madeup» --verbose",
        "curl -H 'Authorization: Bearer «madeup»' -H \"X-Api-Key: «madeup»\" -H 'Accept: a/b'",
        "curl -H Authorization:«madeup» http://example.invalid/x",
        "curl -H 'Cookie: «a=b; c=d»' -u me:«madeup» example.invalid",
        "curl 'https://«me:made@up»@example.invalid:80/?n=1&key=«madeup»&access_token=«b»#top'",
        "git clone https://«madeup»@example.invalid/r && psql postgres://«u:1234»@db/x",
        """curl -d '{"password": "«made up»", "n": 1}' -d "{\\"token\\":\\"«madeup»\\"}" """,
        "sh -c 'tool --password «madeup»; next'",
        "mysql -u root -p«madeup» db; redis-cli -p 6379 -a «madeup» ping",
        "echo «ghp_" + "MadeUp0" * 5 + "» «AKIA" + "MADEUP00" * 2 + "» «sk-" + "MadeUp0" * 4 + "»",
        "echo «from-the-environment»",
        "llm --max-tokens=512 --token 7 --tokenizer gpt2 --token-file t.txt --eos-token end",
        "TOKEN=$TOKEN tool --password \"${PASS}\" -H 'Authorization: Bearer $T' --no-password db",
        "sort --key=2,2 -u a; opt --pass inline; ssh://git@example.invalid; sk-learn-benchmarks-x",
    ],
)
def test_what_is_a_secret(marked, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "from-the-environment")
    wanted = re.sub("«.*?»", MARK, marked)
    assert redact(re.sub("[«»]", "", marked)) == wanted == redact(wanted)


def test_no_secret_is_recorded_and_names_stay_distinct(cli):
    commands = "true --token madeupA", "true --token madeupB"
    ran = cli(*QUICK, *commands, "--setup", "true --password=madeupC", "--json")
    names = {name for name in ran.json["claims"] if name.endswith("/user/min")}
    assert names == {f"x/true --token {MARK}{end}/user/min" for end in ("", " #2")}
    assert "secrets in the command and the setup" in ran.out and "madeup" not in ran.out
    assert not any(b"madeup" in file.read_bytes() for file in Path("ledger").glob("seals/*/*"))
    ran = cli("bisect", "--name", f"x/true --token {MARK}", "--good", "HEAD")
    assert ran.code == 2 and "give it as the argument" in ran.err


def test_a_scanned_parameter_is_no_secret(cli):
    ran = cli(*QUICK, "true --token {token}", "-L", "token", "a,b", "--json")
    assert "x/true --token b/min" in ran.json["claims"] and MARK not in ran.out


def test_a_parameter_that_looks_like_a_secret_is_one(cli):
    ran = cli(*QUICK, "true {password}", "-L", "password", "madeup7a1,madeup7a2", "--json")
    assert f"x/true {MARK} #2/min" in ran.json["claims"]
    assert not any(b"madeup" in file.read_bytes() for file in Path("ledger").glob("seals/*/*"))
