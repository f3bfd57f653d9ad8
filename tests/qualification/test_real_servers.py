"""The examples that drive llama.cpp and ONNX Runtime, on loopback."""

import shutil
import subprocess
import sys

import pytest
import yaml

import evidence
from tests.conftest import REPOSITORY
from tests.measurement.conftest import blind  # noqa: F401
from tests.qualification.plans import CONTRACT, values

pytestmark = pytest.mark.usefixtures("blind")


def example(name):
    """Its plan, with few samples."""
    shutil.copytree(REPOSITORY / "examples" / name, ".", dirs_exist_ok=True)
    subprocess.run([sys.executable, "make_model.py"], check=True)
    with open("plan.yaml") as file:
        fields = yaml.safe_load(file)
    fields["measure"] |= {"samples": 10, "runs": 2, "run_time": "2s"}
    return fields


@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not installed")
def test_llama_cpp():
    fields = example("qualify-llama") | {"load": []}
    del fields["config"]["values"]["highest_load_percent"]
    fields["workloads"]["chat"]["max_age"], fields["measure"]["run_time"] = "200ms", "800ms"
    found = evidence.qualify(fields, steps=["solo", "fit"])
    got = values(found)
    assert not any("failed" in why for why in found.reasons), found.reasons
    ours, theirs = (got[f"solo/chat/{x}/p50"] for x in ("first_token", "server_first_token"))
    assert 0 < theirs < ours < got["solo/chat/p50"] and got["solo/chat/transport/p50"] > 0
    assert got["solo/chat/cached_tokens/p99"] == 0
    gaps, answers = (found.claims[f"llm/solo/chat/{x}p50"].samples for x in ("between_tokens/", ""))
    assert gaps == 15 * answers and "llm/fit/two-slots/verdict" in found.claims


@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not installed")
def test_llama_cpp_caches_a_prompt_only_if_the_plan_allows_it():
    chat = {"model": "m", "prompts": "Say hello to all. " * 8, "max_tokens": 2}
    ways = {
        "new": {"openai": chat},
        "cached": {"openai": chat, "allow_cache": True},
        "native": {"http": {"path": "/completion", "bodies": {"prompt": "Hi all", "n_predict": 2}}},
    }
    fields = example("qualify-llama") | {"load": [], "candidates": {}, "config": None}
    fields["backend"]["start"] = "llama-server -m model.gguf --port {port} --threads 1"
    fields["workloads"] = {name: CONTRACT | way for name, way in ways.items()}
    fields["measure"]["samples"] = 5
    got = values(evidence.qualify(fields, steps="solo"))
    assert got["solo/new/cached_tokens/p99"] == 0 and got["solo/cached/cached_tokens/p50"] > 100
    assert got["solo/native/compute/p50"] > 0


def test_onnx_runtime_and_a_model_that_does_eight_times_the_work():
    got = values(evidence.qualify(example("qualify-onnx"), steps="solo"))
    assert 0 < got["solo/camera/compute/p50"] < got["solo/camera/p50"]
    assert evidence.load_config("service.yaml", waive="refused")["camera"]["p95_ms"] > 0
    subprocess.run([sys.executable, "make_model.py", "64"], check=True)
    with pytest.raises(evidence.VerificationError, match=r"model\.onnx has changed"):
        evidence.load_config("service.yaml", waive="refused")
