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


def test_an_old_pips_launcher_stops_loading_re_and_still_works(project, tmp_path):
    launcher = tmp_path / "membrick"
    launcher.write_text(
        f"#!{sys.executable}\nimport re\nimport sys\nfrom membrick.cli.main import main\nif __name__ == '__main__':\n"
        "    sys.argv[0] = re.sub(r'(-script\\.pyw|\\.exe)?$', '', sys.argv[0])\n    sys.exit(main())\n"
    )
    launcher.chmod(0o755)
    for said in ("first", "second"):
        stdin = json.dumps(project.envelope("agent_turn_end", userMessage=said)).encode()
        subprocess.run([launcher, "hook", "roo-runtime", "agent-turn-end"], input=stdin, env={}, check=True)
    assert "import re" not in launcher.read_text() and launcher.stat().st_mode & 0o777 == 0o755
    assert project.contents() == ["User: first", "User: second"]
