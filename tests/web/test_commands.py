"""`ui`, through the installed command."""

import signal
import socket
import subprocess
from contextlib import contextmanager

from support.project import MEMBRICK, Project, wait_for
from support.viewing import Site


@contextmanager
def ui(project, *options, **env):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([MEMBRICK, "ui", *options], cwd=project.root, env=project.env | env, **pipes) as process:
        try:
            yield Site(process.stdout.readline().strip())
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=30)[1]
            assert process.returncode == 0
        finally:
            process.kill()


def test_two_viewers_run_at_once_and_one_opens_a_browser(project, tmp_path):
    other = Project(tmp_path, "other").configure()
    project.memory.remember("the shop's own")
    browser = tmp_path / "browser"
    opened = tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" >> {opened}\n')
    browser.chmod(0o700)
    with ui(project, BROWSER=str(browser)) as first, ui(other, "--no-open", BROWSER=str(browser)) as second:
        assert first.origin.startswith("http://127.0.0.1:")
        assert "the shop's own" in first.get("/notes").words
        assert "No notes yet" in second.get("/notes").words
        (address,) = wait_for(lambda: opened.exists() and opened.read_text().split())
        assert first.token not in address
        assert first.request(address.removeprefix(first.origin)).status == 303


def test_a_port_that_is_taken_is_named_with_the_remedy(project):
    with socket.create_server(("127.0.0.1", 0)) as held:
        port = held.getsockname()[1]
        done = project.run("ui", "--no-open", "--port", port, code=1)
    assert not done.stdout
    assert f"port {port}" in done.stderr.decode()
    assert "--port" in done.stderr.decode()
