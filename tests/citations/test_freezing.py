import json
import os
import re
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import evidence
from evidence import EvidenceError, InputError, StorageError, VerificationError
from evidence.citations.configs import edits, syntax, values
from evidence.citations.configs.sidecar import Binding
from tests.conftest import codes, python, snapshot

READERS = {"yaml": yaml.safe_load, "toml": tomllib.loads, "json": json.loads}
NOTE = "  # evidence: measured, 3 samples, in us, never checked"


@pytest.fixture(autouse=True)
def _measured(ledger):
    ledger.record("pose", [0.000122, 0.000123, 0.000125], unit="s")
    ledger.seal()


def freeze(name, text, key="pose.p50_us", **options):
    Path(name).write_bytes(text.encode())
    evidence.freeze(name, **{"values": {key: "pose/median"}} | options)
    audit = evidence.verify(configs=[name])
    assert not codes(audit), str(audit)
    frozen = Path(name).read_bytes()
    evidence.freeze(name)
    assert Path(name).read_bytes() == frozen
    return re.sub(r"blake3:\w+", "ROOT", frozen.decode())


# In each text, @ stands for the value and ~ for the place of its comment.
LAYOUTS = [
    (
        "yaml",
        "# t\n---\nz: 'a'   # é😀\npose:\n    p50_us:   @ # mine~\n    on: yes\n\nlist:\n- 0o17\n",
    ),
    ("yaml", 'pose: {a: "x", p50_us: @, b: [1, 2]}~\n...\n'),
    (
        "yaml",
        "text: |\n  # evidence: measured, 9 samples\n  p50_us: 5\n\"pose\":\n  'p50_us':\n    @~\n",
    ),
    ("yaml", "base: &b {x: 1}\npose:\n  <<: *b\n  p50_us: @~\ndup: 1\ndup: 2\ntag: !Ref x\n"),
    (
        "toml",
        "# top\nz = 'a'\n[[t]]\nx=1_000\n[ pose ] # é😀\np50_us   = @ # mine~\n[[t]]\nx=0x10\n",
    ),
    (
        "toml",
        's = """\n[pose]\np50_us = 5 # evidence: measured, 9 samples\n"""""\npose."p50_us" = @~\n',
    ),
    (
        "toml",
        "d = 1979-05-27 07:32:00Z\npose = {a = [[], {}], p50_us = @}~\nl = [\n 1, # c\n inf,\n]\n",
    ),
    ("json", '{\n\t"z": "a\\"{",  "e": 1E5, "n": [null, {}],\n\t"pose" : { "p50_us":@ }\n}\n'),
]


@pytest.mark.parametrize(("kind", "layout"), LAYOUTS)
@pytest.mark.parametrize(
    ("bom", "newline", "last"), [("", "\n", True), ("\ufeff", "\r\n", True), ("", "\n", False)]
)
def test_nothing_else_changes(kind, layout, bom, newline, last):
    def spelled(text):
        return bom + (text if last else text.rstrip("\n")).replace("\n", newline)

    before = layout.replace("@", "7").replace("~", "")
    after = layout.replace("@", "123").replace("~", NOTE) + "# evidence root: ROOT\n" * (
        kind != "json"
    )
    assert freeze(f"c.{kind}", spelled(before)) == spelled(after)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("yaml", "pose:\n  p50_us:\nz: 1\n"),
        ("yaml", "pose:\n  p50_us: # later\n  z: ~\n"),
        ("yaml", "pose:\n  p50_us: 'TBD'\n"),
        ("yaml", "pose: {p50_us: , z: 1}\n"),
        ("yaml", "pose:\n  deep:\n  - a: [1,\n     2] # c\n\n# next\nz: 1\n"),
        ("yaml", "pose:\n  text: |\n    words\nz: 1\n"),
        ("yaml", "pose: {}\n"),
        ("toml", "[pose]\n[pose.deep]\na = 1\n"),
        ("toml", "[pose.deep]\na = 1\n"),
        ("toml", "pose.a = 1\n[z]\n"),
        ("toml", "pose = {}\n"),
        ("toml", "pose = { a = 1 }"),
        ("json", '{"pose": {}}'),
        ("json", '{"pose": {\n  "a": [1]\n}}'),
        ("json", '{"pose": {"p50_us": null}}'),
    ],
)
def test_an_empty_or_absent_key_is_filled_in(kind, text):
    expected = READERS[kind](text)
    expected["pose"]["p50_us"] = 123
    assert READERS[kind](freeze(f"c.{kind}", text)) == expected


@pytest.mark.parametrize(
    ("before", "key", "options", "after"),
    [
        ("p50: 0", "p50", {}, "p50: 0.000123"),
        ("p50: 0", "/p50", {"unit": "ms", "digits": 2}, "p50: 0.12"),
        ("p50: 0", "p50", {"unit": "ms", "digits": 5}, "p50: 0.12300"),
        ("p50: 0", "p50", {"unit": "us", "digits": -1}, "p50: 120"),
        ("p50: 0", "p50", {"unit": "h"}, "p50: 3.416666666666667e-08"),
        ("p50_us: 1.5", "p50_us", {}, "p50_us: 123.0"),
        ("p50_us: 1.5", "p50_us", {"digits": 0}, "p50_us: 123"),
        ("p50_us: '15'", "p50_us", {}, "p50_us: '123'"),
        ("waitMs: 0", "waitMs", {}, "waitMs: 0.123"),
        ("wait_min: 0", "wait_min", {}, "wait_min: 0.000123"),
        ("a.b_us: 0", "a.b_us", {}, "a.b_us: 123"),
        ("a/~_us: 0", "/a~1~0_us", {}, "a/~_us: 123"),
        ("a_us: [0, 0]", "a_us[1]", {}, "a_us: [0, 123]"),
    ],
)
def test_units_rounding_and_keys(before, key, options, after):
    assert freeze("c.yaml", before, key, **options).startswith(after + NOTE.partition("us,")[0])


def test_rounding_is_half_even_on_the_decimal_that_people_see():
    rounded = [str(values.decimal(x, "s", "ms", 1)) for x in (0.00025, 0.00035, 0.0)]
    assert rounded == ["0.2", "0.4", "0.0"]
    with pytest.raises(InputError, match="round to zero"):
        values.decimal(-0.00001, "s", "ms", 1)


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(list(READERS)))
def test_every_reader_sees_the_same_number(value, kind):
    binding = Binding(claim="c", id="blake3:" + "0" * 64, field="value")
    wanted = values.decimal(value, "s", "s", None)
    text = {"yaml": "x: %s", "toml": "x = %s", "json": '{"x": %s}'}[kind]
    text %= values.spell(wanted, binding, kind)
    read = READERS[kind](text)["x"]
    assert isinstance(read, int | float) and float(read) == value
    assert values.matches(syntax.parse(kind, text).scalars["x",], wanted, binding)


def test_samples_and_source_keep_their_quoting():
    text = freeze(
        "c.toml",
        "p50_us = 0\nn = 0\nsource = 'guess'\n",
        "p50_us",
        samples={"n": "pose/median"},
        sources={"source": "pose/median"},
    )
    assert text.splitlines()[1:3] == ["n = 3", "source = 'measured'"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.yaml", "pose:\n  p50_us: 1\n  p50_us: 2\n", r"duplicate \(lines 2 and 3\)"),
        ("c.yaml", "pose: {p50_us: 1}\n'pose': {}\n", "duplicate"),
        ("c.json", '{"pose": {"p50_us": 1, "p50\\u005fus": 2}}', "duplicate"),
        ("c.toml", "[pose]\np50_us = 1\np50_us = 2\n", "line 3"),
        ("c.yaml", "x: &a 1\npose: {p50_us: *a}\n", "alias"),
        ("c.yaml", "x: &a {p50_us: 1}\npose: *a\n", "alias"),
        ("c.yaml", "pose: &a {p50_us: 1}\nx: *a\n", "alias"),
        ("c.yaml", "x: &a {p50_us: 1}\npose: {<<: *a}\n", "alias"),
        ("c.yaml", "x: &k p50_us\npose:\n  p50_us: 1\n  *k : 2\n", "alias"),
        ("c.yaml", "pose: {p50_us: !!str 1}\n", "tag"),
        ("c.yaml", "pose: {p50_us: 1}\n---\npose: {p50_us: 2}\n", "second document"),
        ("c.yaml", "pose: {p50_us: [1]}\n", "not one value"),
        ("c.yaml", "poze: {p50_us: 1}\n", "did you mean poze.p50_us"),
        ("c.yaml", "pose.p50_us: 1\npose: {p50_us: 1}\n", "ambiguous"),
        ("c.yaml", "pose: {p50_us: 1, a: 'two\n  lines'}\n", "changing something else"),
        ("c.yaml", "pose: [\n", "not valid YAML"),
        ("c.json", "<<<<<<< HEAD\n{}\n", "conflict markers"),
        ("c.json", "[" * 5000, "nests more than 200 deep"),
        ("c.ini", "", "must end in"),
    ],
)
def test_what_is_unclear_is_refused_and_left_alone(name, text, message):
    Path(name).write_text(text)
    before = snapshot(".")
    with pytest.raises(EvidenceError, match=message) as error:
        evidence.freeze(name, values={"pose.p50_us": "pose/median"})
    assert error.value.exit_code == 2 and snapshot(".") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing is bound"),
        ({"values": {"a": "pose"}}, "did you mean 'pose/median'"),
        ({"values": {"a": "pose/median"}, "unit": "B"}, "mixed units"),
        ({"values": {"a_bytes": "pose/median"}}, "mixed units"),
        ({"values": {"a_mb": "pose/median"}}, "give --unit"),
        ({"values": {"ms_per_op": "pose/median"}}, "give --unit"),
        ({"values": {"load_5s": "pose/median"}}, "give --unit"),
        ({"values": {"a": "pose/median"}, "digits": 2}, "to zero"),
        ({"values": {"a": "pose/median"}, "samples": {"/a": "pose/median"}}, "key a .* twice"),
        ({"values": {"a": "pose/median"}, "unbind": "b"}, "b is not bound; the bound keys are"),
        ({"unit": "us"}, "none is"),
    ],
)
def test_bad_requests(options, message):
    Path("c.yaml").write_text("a: 1\n")
    with pytest.raises(InputError, match=message):
        evidence.freeze("c.yaml", **options)


def test_a_refresh_keeps_unit_and_digits(ledger):
    freeze("c.yaml", "a: 0 # mine\n", "a", unit="us", digits=1)
    ledger.record("pose", [0.25], unit="ms")
    root = ledger.seal()
    assert evidence.freeze("c.yaml").root == root
    label = "measured, 1 sample, in us, never checked, one of 2 attempts"
    expected = f"a: 250.0 # mine  # evidence: {label}\n# evidence root: {root}\n"
    assert Path("c.yaml").read_text() == expected
    evidence.freeze("c.yaml", unbind=["a"])
    assert Path("c.yaml").read_text() == "a: 250.0 # mine\n"
    assert not Path("c.yaml.evidence.json").exists()


def test_a_value_is_carried_when_the_newest_attempt_gave_none(ledger):
    freeze("c.yaml", "a_us: 0\nsource: x\n", "a_us", sources={"source": "pose/median"})
    ledger.claim("pose/median", reason="the clock wandered")
    ledger.seal()
    evidence.freeze("c.yaml")
    lines = Path("c.yaml").read_text().splitlines()
    assert lines[:2] == [
        "a_us: 123  # evidence: carried, 3 samples, in us, never checked, one of 2 attempts",
        "source: carried",
    ]
    audit = evidence.verify(configs=["c.yaml"])
    assert (audit.ok, codes(audit)) == (True, ["config-carried"])
    ledger.record("pose", [1], unit="us")
    ledger.seal()
    evidence.freeze("c.yaml")
    assert yaml.safe_load(Path("c.yaml").read_text()) == {"a_us": 1, "source": "measured"}


def test_a_withdrawal_revives_nothing_but_a_config_keeps_what_it_had(ledger):
    freeze("kept.yaml", "a_us: 0\n", "a_us")
    bad = ledger.record("pose", [1], unit="us")
    ledger.seal()
    freeze("spoilt.yaml", "a_us: 0\n", "a_us")
    ledger.discard(bad.series, reason="noisy")
    ledger.seal()
    assert [(key.text, key.source) for key in evidence.freeze("kept.yaml").keys] == [
        ("123", "carried")
    ]
    Path("new.yaml").write_text("b_us: 0\n")
    before = snapshot(".")
    with pytest.raises(VerificationError, match="withdrawn"):
        evidence.freeze("spoilt.yaml")
    with pytest.raises(VerificationError, match="withdrawn"):
        evidence.freeze("new.yaml", values={"b_us": "pose/median"})
    assert snapshot(".") == before


def test_a_guess_is_never_carried_as_a_measurement(ledger):
    ledger.claim("guess", ledger.declare("guess", 5))
    ledger.seal()
    assert freeze("c.yaml", "a: 0\n", values={"a": "guess"}).startswith(
        "a: 5  # evidence: declared\n"
    )
    ledger.claim("guess", reason="no sensor")
    ledger.seal()
    with pytest.raises(VerificationError, match="not measured: no sensor"):
        evidence.freeze("c.yaml")


def test_a_unit_in_a_parent_key_is_not_guessed_at():
    with pytest.raises(InputError, match="give --unit"):
        freeze("c.yaml", "latency_ms: {p50: 0}\n", "latency_ms.p50")
    assert "{p50: 0.123}" in freeze("c.yaml", "latency_ms: {p50: 0}\n", "latency_ms.p50", unit="ms")


def test_a_declared_number_in_a_value_is_said_in_the_file(ledger):
    rate = ledger.reduce("ratio", ledger.declare("work", 246), ledger.lookup("pose/median"))
    ledger.claim("rate", rate)
    text = freeze("c.yaml", "a: 0\n", values={"a": "rate"}, digits=0, ledger=ledger)
    assert "a: 2000000  # evidence: measured, 3 samples, in 1/s, uses declared numbers" in text
    assert codes(evidence.verify(configs=["c.yaml"]), "note") == ["config-note"]


def test_a_killed_writers_discard_is_heard_before_freezing():
    kill = "import evidence, os; evidence.Ledger().discard('pose', reason='hot'); os._exit(9)"
    assert python(kill).returncode == 9
    with pytest.raises(VerificationError, match="hot"):
        freeze("c.yaml", "a: 0\n", "a")


def test_links_and_permissions_survive():
    Path("real.yaml").touch(mode=0o600)
    Path("c.yaml").symlink_to("real.yaml")
    freeze("c.yaml", "a: 0\n", "a")
    assert Path("c.yaml").is_symlink() and Path("real.yaml").stat().st_mode & 0o777 == 0o600


def test_a_failed_write_leaves_both_files_as_they_were(monkeypatch):
    freeze("c.yaml", "a: 0\nb: 0\n", "a")
    before, replace = snapshot("."), os.replace

    def refuse_config(source, target):
        if str(target).endswith(".yaml"):
            raise PermissionError(13, "Permission denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", refuse_config)
    with pytest.raises(StorageError, match="Permission denied"):
        evidence.freeze("c.yaml", values={"b": "pose/max"})
    assert snapshot(".") == before


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("yaml", "empty: {}\nlast:\n  old: 1\n"),
        ("toml", "empty = {}\n[last]\nold = 1\n"),
        ("json", '{"empty": {}, "last": {"old": 1}}'),
    ],
)
def test_many_new_keys_are_added_in_order_with_few_readings(kind, text, monkeypatch):
    parse, readings = syntax.parse, []
    monkeypatch.setattr(syntax, "parse", lambda *given: readings.append(1) or parse(*given))
    new = [f"k{i}" for i in range(30)]
    paths = [(*parent, key) for key in new for parent in ((), ("empty",), ("last",), ("a", "b"))]
    found = READERS[kind](edits.add_keys(parse(kind, text), paths, mappings=True).text)
    zeros = dict.fromkeys(new, 0)
    assert found == {"empty": zeros, "last": {"old": 1} | zeros, "a": {"b": zeros}} | zeros
    assert list(found["empty"]) == list(found["a"]["b"]) == list(found["last"])[1:] == new
    assert len(readings) == 2
