"""Other builds of Python, imitated in this one. `.ci/main-job` runs real ones."""

import json
import subprocess
import sys

from support.project import Reply

# Our own code is refused every private module, while the standard library still gets them.
WITHOUT_PRIVATE_MODULES = """
import builtins, os
real = builtins.__import__
def guarded(name, scope=None, *args, **kwargs):
    if name[:1] == "_" != name[1:2] and (scope or {}).get("__name__", "").startswith("membrick"):
        raise ImportError(name)
    return real(name, scope, *args, **kwargs)
builtins.__import__ = guarded
del os.posix_spawn
from membrick.cli.main import main
main()
"""


def test_the_main_job_needs_no_private_module_and_no_posix_spawn(cold):
    def fire(event, **fields):
        stdin = json.dumps(cold.envelope(event, at="2026-03-01T09:30:00Z", **fields)).encode()
        command = [sys.executable, "-c", WITHOUT_PRIVATE_MODULES, "hook", "roo-runtime", event]
        return Reply(subprocess.run(command, input=stdin, capture_output=True, env={}, cwd="/"))

    cold.configure(autostart=True)
    assert not fire(
        "agent_turn_end", userMessage="Where is the zebra crossing?", assistantResponse="By the café."
    ).warning
    cold.settle()
    assert "By the café." in fire("agent_turn_start", run="later", userMessage="Where is the zebra crossing?").context


def test_doctor_names_an_old_pips_slow_launcher_and_leaves_it_alone(project, tmp_path):
    launcher = tmp_path / "membrick"
    script = f"#!{sys.executable}\nimport re\nimport sys\nfrom membrick.cli.main import main\nsys.exit(main())\n"
    launcher.write_text(script)
    launcher.chmod(0o755)
    done = subprocess.run([launcher, "doctor"], cwd=project.root, env=project.env, capture_output=True, text=True)
    assert f"{launcher} imports `re`" in done.stdout
    assert launcher.read_text() == script
