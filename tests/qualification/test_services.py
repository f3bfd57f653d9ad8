"""`load_config` and `verify --here`."""

import json
import shutil
import time
from datetime import timedelta
from pathlib import Path

import pytest

import evidence
from evidence import VerificationError
from evidence.citations.configs import here, syntax
from evidence.ledger.write import environment
from tests.conftest import REPOSITORY, codes
from tests.exchange.conftest import keygen  # noqa: F401
from tests.measurement.conftest import blind  # noqa: F401
from tests.qualification.plans import plan

pytestmark = pytest.mark.usefixtures("blind")


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return tmp_path_factory.mktemp("qualified") / "copy"


@pytest.fixture
def fields(kept):
    """The first test qualifies, and the others get a copy."""
    Path("model.bin").write_text("small")
    made = plan(
        "a", seconds=0.002, contract={"period": "100ms", "max_age": "200ms", "min_coverage": "0%"}
    )
    made["depends_on"] = ["model.bin", "sh"]
    if not kept.exists():
        assert evidence.qualify(made)
        shutil.copytree(".", kept)
    else:
        shutil.copytree(kept, ".", dirs_exist_ok=True)
    return made


def another_model(monkeypatch, fields):
    Path("model.bin").write_text("large")


def another_machine(monkeypatch, fields):
    machine = environment.machine()
    monkeypatch.setattr(environment, "machine", lambda: machine | {"cpu": {"model": "Other"}})


def two_days_later(monkeypatch, fields):
    later = time.time() + 2 * 86400
    monkeypatch.setattr(here.time, "time", lambda: later)


def a_refusal(monkeypatch, fields):
    fields["workloads"]["a"]["at_most"] = {"latency/p50": "1ms"}
    assert not evidence.qualify(fields)


@pytest.mark.parametrize(
    ("change", "name", "why"),
    [
        (another_model, "depends_on", "model.bin has changed"),
        (another_machine, "machine", "and this is Other"),
        (two_days_later, "max_age", "2 days ago"),
        (a_refusal, "refused", "latency/p50 was"),
    ],
)
def test_each_check_fails_and_can_be_waived(fields, monkeypatch, cli, change, name, why):
    command = ["verify", "--config", "c.yaml", "--here", "--max-age", "1d"]
    loaded = evidence.load_config("c.yaml", max_age=timedelta(days=1))
    assert loaded["port"] == 1 and loaded["models"]["a"]["p50_ms"] >= 2 and cli(*command).code == 0
    change(monkeypatch, fields)
    others = {"refused", "machine", "depends_on", "max_age"} - {name}
    with pytest.raises(VerificationError, match=f"{why}.*waive '{name}'"):
        evidence.load_config("c.yaml", max_age="1d", waive=others)
    assert evidence.load_config("c.yaml", max_age=86400, waive=[name])["port"] == 1
    assert [cli(*command, *more).code for more in ([], ["--waive", name])] == [1, 0]
    assert cli(*command[:3]).code == 0


def test_a_plain_audit_warns_of_a_refusal_with_its_cause(fields):
    a_refusal(None, fields)
    audit = evidence.verify(configs=["c.yaml"])
    assert "latency/p50 was" in next(f.message for f in audit.findings if f.severity == "warning")


def test_a_carried_value_is_held_to_its_own_run(fields):
    Path("model.bin").write_text("large")
    Path("behaviour.json").write_text(json.dumps({"hang": {"a": 1}}))
    evidence.qualify(fields, steps="solo")
    assert "carried" in Path("c.yaml").read_text()
    with pytest.raises(VerificationError, match=r"model\.bin has changed"):
        evidence.load_config("c.yaml", waive="refused")


def test_what_was_checked_is_what_is_returned(fields, monkeypatch):
    honest, load = evidence.load_config("c.yaml"), syntax.load

    def load_and_swap(file):
        document = load(file)
        file.write_text("slots: 99\n")
        return document

    with monkeypatch.context() as patch:
        patch.setattr(syntax, "load", load_and_swap)
        assert evidence.load_config("c.yaml") == honest
    with pytest.raises(VerificationError):
        evidence.load_config("c.yaml", waive=["refused", "machine", "depends_on", "max_age"])


def test_it_can_be_deployed_elsewhere_under_a_signature(fields, keygen, cli, monkeypatch):  # noqa: F811
    Path("signers").write_text(keygen("key"))
    with pytest.raises(VerificationError, match="no trusted key"):
        evidence.load_config("c.yaml", trust="signers")
    root = cli("sign", "--key", "key", "--json").json["root"]
    shutil.copytree(".", "deployed/app", ignore=shutil.ignore_patterns("deployed"))
    monkeypatch.chdir("deployed")
    options = {"ledger": "app/ledger", "trust": "app/signers"}
    assert evidence.load_config("app/c.yaml", since=root, **options)["port"] == 1
    with pytest.raises(VerificationError, match="history was rewritten"):
        evidence.load_config("app/c.yaml", since="0" * 64, **options)
    Path("app/model.bin").unlink()
    with pytest.raises(VerificationError, match=r"model\.bin is not found"):
        evidence.load_config("app/c.yaml", **options)


def test_a_config_of_the_first_release_loads():
    shutil.copytree(REPOSITORY / "tests/released/0.1.0", ".", dirs_exist_ok=True)
    assert evidence.load_config("qualified.yaml", waive="machine")["slots"] == 2
    audit = evidence.verify(configs=["qualified.yaml"], here=True, waive="machine")
    assert audit.ok and "here-unlisted" in codes(audit, "note")


def test_a_service_is_told_if_it_needs_the_candidate(caplog):
    contract = {"deadline": "150ms", "min_coverage": "0%", "max_misses": "50%"}
    many = {"slots": {"a": 40}}
    fields = plan("a", many | {"seconds": 0.001}, contract=contract, seconds=0.16, **many)
    fields["measure"] |= {"samples": 5, "max_slots": 2}
    assert evidence.qualify(fields)
    evidence.load_config("c.yaml")
    assert "held only through the candidate: run the service with it" in caplog.text


def test_a_plan_cannot_depend_on_what_it_writes():
    with pytest.raises(evidence.InputError, match="which qualify writes"):
        evidence.qualify(plan("a") | {"depends_on": ["."]})


def test_wrong_usage(cli):
    assert "--here and a --config" in cli("verify", "--here").err
    with pytest.raises(evidence.InputError, match="cannot be waived, only refused"):
        evidence.load_config("c.yaml", waive=["all"])
