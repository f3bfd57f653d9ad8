"""The same audit from a folder, a .zip, and servers on loopback."""

import json
import shutil
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import s3fs

import evidence
from evidence.ledger.read import stores
from evidence_verify.audit import steps
from tests.conformance import STORED
from tests.conftest import codes, snapshot
from tests.ledger.read.serving import free_ports, zipped


@pytest.fixture
def folder():
    with evidence.Ledger("ledger") as ledger:
        ledger.record("small", [1, 2], unit="s")
        ledger.seal()
        ledger.record("shelved", np.arange(5000.0), unit="s")
        ledger.record("blob", np.arange(140_000.0), unit="s")
    return Path("ledger")


def test_every_conformance_archive_gives_the_same_report_from_a_zip():
    for folder in STORED:
        assert evidence.verify(zipped(folder)).to_json() == evidence.verify(folder).to_json()


def test_a_report_from_a_zip_of_a_whole_project(cli, folder):
    Path("project").mkdir()
    root = evidence.verify().root
    folder.rename("project/ledger")
    for where in (zipped("project"), f"zip://ledger::file://{zipped('project')}"):
        assert cli("verify", where, "--json").json["root"] == root
        assert cli("report", "--ledger", where, "-o", "page.html").code == 0
        assert "shelved/median" in Path("page.html").read_text()


def test_a_damaged_zip_says_nothing_against_the_evidence(cli, folder):
    data = bytearray(Path(file := zipped(folder)).read_bytes())
    data[len(data) // 2] ^= 1
    for damaged in (data, data[:-30]):
        Path(file).write_bytes(damaged)
        ran = cli("verify", file)
        assert ran.code == 2 and "cannot read" in ran.err


def test_a_zip_of_two_ledgers_or_of_too_much(cli, folder, monkeypatch):
    shutil.copytree(folder, "second")
    with zipfile.ZipFile("two.zip", "w") as archive:
        for name in ("ledger", "second"):
            archive.write(f"{name}/root.json")
    assert "must hold one root.json" in cli("verify", "two.zip").err
    (folder / "zeros").write_bytes(bytes(1 << 27))
    monkeypatch.setattr(stores, "MIB", 1)
    assert "would unpack to over" in cli("verify", zipped(folder)).err


def test_a_zip_is_known_by_its_content_also_with_backslashes(folder):
    for method, name in ((zipfile.ZIP_DEFLATED, "download"), (zipfile.ZIP_BZIP2, "odd.zip")):
        with zipfile.ZipFile(name, "w", method) as archive:
            for path, data in snapshot(folder).items():
                archive.writestr(f"my.work/{path}".replace("/", "\\"), data)
    assert evidence.verify("download").ok
    with pytest.raises(evidence.StorageError, match="unpack it first"):
        evidence.verify("odd.zip")


def test_a_zip_can_be_merged_and_compared_but_not_added_to(cli, folder):
    file, root = zipped(folder), evidence.verify().root
    assert cli("merge", file, "--ledger", "joined", "--json").json["root"] == root
    assert cli("diff", file, "joined", "--json").json["changes"] == []
    before = sorted(Path().iterdir())
    for command in (["note", "hi"], ["merge", "ledger"], ["check"], ["run", "true", "--name=x"]):
        for where, why in ((file, "folder"), ("memory://x/ledger", "needs a ledger on disk")):
            ran = cli(*command, "--ledger", where)
            assert ran.code == 2 and why in ran.err
    assert sorted(Path().iterdir()) == before


@pytest.fixture
def web():
    """Serves the current folder, and fails for the paths that `failing` has the ending of."""
    failing = {}

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            for ending, status in failing.items():
                if self.path.endswith(ending):
                    return self.send_error(status)
            return super().send_head()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", failing
        server.shutdown()


def test_a_web_server_that_fails_is_no_finding(cli, ledger, web):
    url, failing = web
    Path("code.py").write_text("pass")
    ledger.record("x", [1], unit="s", attachments=[ledger.attach("code.py")])
    ledger.close()
    assert cli("verify", f"{url}/ledger/root.json", "--json").json["root"] == ledger.root
    (blob,) = (file.name for file in Path("ledger").glob("blobs/*/*"))
    endings = (".cbor", blob, "/seals/", "/blobs/", "/ledger/", "root.json")
    for ending, status in product(endings, (404, 503)):
        failing.clear()
        failing[ending] = status
        ran = cli("verify", f"{url}/ledger", "--json")
        assert (ran.code, [f["code"] for f in ran.json["findings"]]) == (2, ["storage"]), failing
    assert cli("verify", f"{url}/{Path(zipped('ledger')).name}?token=1").code == 0
    failing.clear()
    shutil.rmtree("ledger/blobs")
    assert codes(evidence.verify(f"{url}/ledger")) == ["blob-missing"]


def test_a_site_and_a_zip_on_the_web_need_no_extra(cli, folder, web, monkeypatch):
    url, failing = web
    monkeypatch.setitem(sys.modules, "fsspec", None)
    evidence.report(site="my site")
    local = evidence.verify().to_json()
    for ending in ("", "/", "/root.json", "/index.html#view=audit", "/?token=1"):
        assert evidence.verify(f"{url}/my%20site{ending}").to_json() == local
    assert evidence.verify(f"{url}/{Path(zipped(folder)).name}").to_json() == local
    assert "`evidence report --site`" in cli("verify", f"{url}/ledger").err
    assert "there is no ledger here" in cli("verify", f"{url}/nothing").err
    for ending, status in product((".cbor", ".txt", "root.json"), (404, 503)):
        failing.clear()
        failing[ending] = status
        ran = cli("verify", f"{url}/my%20site", "--json")
        assert (ran.code, [f["code"] for f in ran.json["findings"]]) == (2, ["storage"]), failing
    failing.clear()
    next(Path("my site").glob("blobs/*/*")).write_bytes(bytes(140_000 * 8))
    assert codes(evidence.verify(f"{url}/my%20site")) == ["blob-hash"]


def test_a_password_in_a_url_is_not_repeated(cli, web):
    ran = cli("verify", web[0].replace("//", "//name:hunter2@") + "/nothing?token=hunter2")
    assert ran.code == 2 and "hunter2" not in ran.out + ran.err


@pytest.fixture
def bucket(monkeypatch):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (weed) is not installed")
    keys = {"accessKey": "auditor", "secretKey": "secret"}
    identity = {"name": "test", "credentials": [keys], "actions": ["Admin"]}
    Path("s3.json").write_text(json.dumps({"identities": [identity]}))
    Path("store").mkdir()
    parts = ("master", "volume", "filer", "s3")
    flags = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(flags, free_ports(len(flags)), strict=True))
    command = [
        *("weed", "server", "-dir=store", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"),
        *("-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=16", "-volume.max=32", "-volume.minFreeSpace=0"),
        *(f"{flag}={port}" for flag, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": keys["accessKey"],
        "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(s3fs.S3FileSystem, "cachable", False)
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    monkeypatch.setattr(s3fs.S3FileSystem, "read_timeout", 90)  # it waits before its first writes
    with open("weed.log", "w") as log, subprocess.Popen(command, stderr=log, stdout=log) as server:
        try:
            system, deadline = s3fs.S3FileSystem(), time.monotonic() + 90
            while True:
                with suppress(Exception):
                    system.makedirs("bucket", exist_ok=True)
                    system.pipe("bucket/ready", bytes(1 << 16))
                    break
                assert server.poll() is None, Path("weed.log").read_text()
                assert time.monotonic() < deadline, "SeaweedFS did not start"
                time.sleep(0.2)
            yield system, server
        finally:
            server.kill()
            for port in ports.values():
                for socket_file in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    socket_file.unlink()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_s3(cli, folder, bucket, monkeypatch):
    system, server = bucket
    for name, data in snapshot(folder).items():
        system.pipe(f"bucket/ledger/{name}", data)
    system.pipe("bucket/ledger.zip", Path(zipped(folder)).read_bytes())
    local = evidence.verify(folder).to_json()
    for name in ("ledger", "ledger/", "ledger/root.json", "ledger.zip"):
        assert cli("verify", f"s3://bucket/{name}", "--json").json == json.loads(json.dumps(local))
    assert cli("report", "--ledger", "s3://bucket/ledger", "-o", "page.html").code == 0

    (blob,) = system.find("bucket/ledger/blobs")
    system.pipe(blob, bytes(140_000 * 8))
    assert codes(evidence.verify("s3://bucket/ledger")) == ["blob-hash"]
    system.rm(blob)
    assert codes(evidence.verify("s3://bucket/ledger")) == ["blob-missing"]

    with monkeypatch.context() as patch:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        assert cli("verify", "s3://bucket/ledger").code == 2
    assert cli("verify", "s3://bucket/elsewhere").code == 2

    real = steps.read_head
    dying = lambda *arguments: (real(*arguments), server.kill(), server.wait())[0]  # noqa: E731
    monkeypatch.setattr(steps, "read_head", dying)
    ran = cli("verify", "s3://bucket/ledger")
    assert ran.code == 2 and "cannot read seals/" in ran.err
