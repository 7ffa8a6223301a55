"""`model fetch` on a mock hub, and what the model's libraries must not do."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from membrick.pipeline.index import model_folder
from support.meaning import needs_the_model
from support.project import MEMBRICK

FILES = dict(zip(model_folder.FILES, (b"weights" * 5000, b"{}"), strict=True))


@pytest.fixture
def hub():
    class Hub(BaseHTTPRequestHandler):
        spoil = staticmethod(bytes)
        heard = []  # noqa: RUF012

        def do_HEAD(self):
            Hub.heard.append(f"{self.path}\n{self.headers}")
            content = FILES.get(self.path.partition("/resolve/")[2].partition("/")[2], b"")
            self.send_response(200)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(Hub.spoil(self.do_HEAD()))

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        Hub.address = f"http://127.0.0.1:{server.server_port}"
        yield Hub
        server.shutdown()


def test_a_bad_download_is_never_used_and_the_next_fetch_mends_it(project, hub):
    project.configure('[semantic]\nmodel = "someone/another"')
    env = project.env | {"HF_ENDPOINT": hub.address}
    hub.spoil = bytes.upper
    assert b"checksum" in project.run("model", "fetch", env=env, code=1).stderr
    assert not project.memory.status()["model"]["in_use"]
    hub.spoil = bytes
    folder = Path(project.json("model", "fetch", env=env)["folder"])
    assert project.json("model", "status", env={})["in_use"]
    (folder / model_folder.WEIGHTS).write_bytes(b"cut")
    project.run("model", "fetch", env=env)
    assert project.memory.status()["model"]["in_use"]
    assert "not the model that recall was tuned for" in project.memory.status()["model"]["summary"]


def test_the_default_model_is_pinned_and_fetched_with_no_token_or_telemetry(project, hub):
    env = project.env | {"HF_ENDPOINT": hub.address, "HF_TOKEN": "hf_invented"}
    assert b"tested with" in project.run("model", "fetch", env=env, code=1).stderr
    assert not project.memory.status()["model"]["in_use"]
    assert [request for request in hub.heard if "hf_invented" in request or "/resolve/" not in request] == []
    assert [path.name for path in project.home.iterdir()] == [".local"]


def test_a_socks_proxy_gets_advice_that_helps(project, hub):
    env = project.env | {"HF_ENDPOINT": hub.address, "ALL_PROXY": hub.address.replace("http", "socks5")}
    if model_folder.find_spec("socksio"):
        pytest.skip("the client can use a SOCKS proxy here")
    assert b"pipx inject" in project.run("model", "fetch", env=env, code=1).stderr


@pytest.mark.parametrize(
    ("python", "system", "machine", "libc", "told"),
    [
        ((3, 15), "Linux", "x86_64", ("glibc", "2.39"), "no build for Python 3.15"),
        ((3, 12), "Linux", "x86_64", ("", ""), "no build for musl"),
        ((3, 12), "Linux", "x86_64", ("glibc", "2.17"), "no build for glibc 2.17"),
        ((3, 14), "Darwin", "x86_64", ("", ""), "no build for Python 3.14 on this Mac"),
        ((3, 12), "Linux", "aarch64", ("glibc", "2.39"), "is not installed"),
    ],
)
def test_a_missing_extra_is_explained(monkeypatch, python, system, machine, libc, told):
    with monkeypatch.context() as patched, pytest.raises(model_folder.NoModelError, match=told):
        patched.setattr(model_folder, "find_spec", lambda _: None)
        patched.setattr(sys, "version_info", python)
        patched.setattr(platform, "system", lambda: system)
        patched.setattr(platform, "machine", lambda: machine)
        patched.setattr(platform, "libc_ver", lambda: libc)
        model_folder.require_libraries()


def test_onnxruntime_leaves_nothing_in_home(project, tmp_path):
    """It would write its device id as it loads, so a model that then fails to load is enough."""
    script = (
        "import contextlib, os, sys\n"
        "from membrick.pipeline.index import embedder, model_folder\n"
        "with contextlib.suppress(Exception):\n"
        "    embedder._OnnxEmbedder(model_folder.Model('/no/model', ('', '')))\n"
        "print('onnxruntime' in sys.modules, os.environ.get('ORT_DISABLE_TELEMETRY'))"
    )
    done = subprocess.run([sys.executable, "-c", script], env=project.env, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["True", "1"]
    assert list(project.home.iterdir()) == []


@needs_the_model
@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_with_the_model_in_use_no_network_is_opened_and_only_our_folders_are_written(project, tmp_path):
    project.configure(f'[semantic]\nmodel = "{os.environ["MEMBRICK_TEST_MODEL"]}"')
    project.memory.remember("We moved the orders from MySQL to Postgres.")
    trace = tmp_path / "trace"
    strace = [shutil.which("strace"), "-f", "-qq", "--seccomp-bpf", "-o", trace, "-e", "trace=socket,openat,mkdir"]
    env = project.env | {"PYTHONDONTWRITEBYTECODE": "1"}
    command = [*strace, MEMBRICK, "search", "Which database stores purchases?"]
    assert b"Postgres" in subprocess.run(command, env=env, cwd=project.root, capture_output=True, check=True).stdout
    calls = trace.read_text()
    written = re.findall(r'"([^"]+)", O_(?:WRONLY|RDWR)', calls) + re.findall(r'mkdir\("([^"]+)"', calls)
    assert "AF_INET" not in calls
    assert [path for path in written if not path.startswith((str(project.folder), "/dev/"))] == []
