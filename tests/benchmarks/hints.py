"""Known fixes, on failures of the real pytest, go, cargo, tsc, npm, make and gcc.

    cd tests && python -m benchmarks.hints [--verbose]

Each error is made, mended and seen to pass in one session. Other sessions then meet it in another file and folder,
and meet a close but different one. The cases are model-written. A tool that is not on PATH is left out.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import print_machine, report, scratch_project
from support.git import repository
from support.sessions import Played

_TIMEOUT_SECONDS = 120


@dataclass
class Case:
    """In each text, NAME is the first of `names`, or the second for the close error; FILE differs in each folder.

    The fix is `edit` (a file, its old text and its new), `step` (a command) or `rerun` (the command, run another way).
    """

    command: str
    files: dict[str, str]
    names: tuple[str, str]
    edit: tuple[str, str, str] | None = None
    step: str = ""
    rerun: str = ""


def _pytest(body, names, top="", **fix):
    """Return a case in which pytest runs a test with this body. `top` follows the file's import."""
    files = {"test_FILE.py": f"import os\n{top}\nPAD\ndef test_FILE():\n    {body}\n"} | fix.pop("files", {})
    return Case("python -m pytest -q", files, names, **fix)


def _go(body, names, imports="", command="go build ./...", **fix):
    """Return a case of a Go program whose `main` has this body."""
    source = f'package main\n\nimport (\n\t"fmt"\n{imports})\nPAD\nfunc main() {{\n\tfmt.Println()\n\t{body}\n}}\n'
    return Case(command, {"go.mod": "module shop\n\ngo 1.18\n", "FILE.go": source} | fix.pop("files", {}), names, **fix)


def _cargo(body, names, command="cargo build", **fix):
    """Return a case of a Rust library with this source."""
    manifest = (
        '[package]\nname = "FILE"\nversion = "0.1.0"\nedition = "2021"\n[lib]\npath = "FILE.rs"\ndoctest = false\n'
    )
    return Case(command, {"Cargo.toml": manifest, "FILE.rs": f"// top\nPAD\n{body}\n"}, names, **fix)


def _tsc(body, names, **fix):
    """Return a case in which tsc checks a TypeScript file with this source."""
    settings = (
        '{"compilerOptions": {"strict": true, "noEmit": true, "types": [], "lib": ["es5"], "skipLibCheck": true}}'
    )
    files = {"tsconfig.json": settings, "FILE.ts": f"// top\nPAD\n{body}\nexport {{}};\n"} | fix.pop("files", {})
    return Case("tsc -p .", files, names, **fix)


def _npm(command, script, names, **fix):
    """Return a case that runs `command` in an npm package whose test is `script`."""
    package = '{"name": "FILE", "version": "1.0.0", "scripts": {\n"test": "node FILE.js"}}'
    return Case(command, {"package.json": package, "FILE.js": f"PAD\n{script}\n"} | fix.pop("files", {}), names, **fix)


def _gcc(body, names, top="", **fix):
    """Return a case in which gcc builds a `main` with this body. `top` comes before the function."""
    source = f"/* top */\n{top}\nPAD\nint main(int count, char **words) {{\n  {body}\n}}\n"
    command = "gcc -Werror=implicit-function-declaration FILE.c -o FILE"
    return Case(command, {"FILE.c": source} | fix.pop("files", {}), names, **fix)


_GO_TEST = """package main\n\nimport (\n\t"os"\n\t"testing"\n)\nPAD\nfunc Test_FILE(t *testing.T) {
\tif os.Getenv("NAME") == "" {\n\t\tt.Fatal("NAME is not set")\n\t}\n}\n"""
_TOOL = {"tool.sh": "#!/bin/sh\n", "other.sh": "#!/bin/sh\n"}
CASES = [
    _pytest(
        "import NAME", ("ledger", "ledgers"), files={"src/ledger.py": ""}, rerun="PYTHONPATH=src python -m pytest -q"
    ),
    _pytest(
        "os.environ['NAME']",
        ("SHOP_REGION", "SHOP_ZONE"),
        edit=("conftest.py", "", "import os\nos.environ['NAME'] = 'eu'"),
    ),
    _pytest("open('data/NAME.json')", ("rates", "taxes"), edit=("data/NAME.json", "", "{}")),
    _pytest(
        "NAME('1')", ("Decimal", "Fraction"), edit=("test_FILE.py", "import os", "import os\nfrom decimal import NAME")
    ),
    _pytest(
        "pass",
        ("Mapping", "Sequence"),
        "from collections import NAME",
        edit=("test_FILE.py", "collections", "collections.abc"),
    ),
    _pytest("os.NAME()", ("getcwdu", "getpids"), edit=("test_FILE.py", "os.NAME()", "os.getcwd()")),
    Case(
        "python -m pytest -q",
        {"test_FILE.py": "PAD\ndef test_FILE(NAME):\n    pass\n"},
        ("basket", "wallet"),
        ("conftest.py", "", "import pytest\n@pytest.fixture\ndef NAME(): return 1"),
    ),
    _go("_ = NAME.Title", ("strings", "bytes"), edit=("FILE.go", '\t"fmt"', '\t"fmt"\n\t"NAME"')),
    _go("", ("os", "io"), '\t"NAME"\n', edit=("FILE.go", '\t"fmt"\n\t"NAME"', '\t"fmt"')),
    _go("NAME := 1", ("total", "count"), edit=("FILE.go", "NAME := 1", "NAME := 1\n\tfmt.Println(NAME)")),
    _go('fmt.NAME("a")', ("Printline", "Printfln"), edit=("FILE.go", "fmt.NAME", "fmt.Print")),
    _go(
        "",
        ("SHOP_DSN", "SHOP_URL"),
        command="go test ./...",
        files={"FILE_test.go": _GO_TEST},
        rerun="NAME=local go test ./...",
    ),
    _cargo(
        "pub fn f() { let _ = NAME::<u8>::new(); }",
        ("HashSet", "BTreeSet"),
        edit=("FILE.rs", "// top", "use std::collections::NAME;"),
    ),
    _cargo("pub fn f() { let NAME = 1; NAME += 1; }", ("sum", "tally"), edit=("FILE.rs", "let NAME", "let mut NAME")),
    _cargo(
        'pub struct NAME;\npub fn f() { println!("{:?}", NAME); }',
        ("Order", "Refund"),
        edit=("FILE.rs", "pub struct NAME;", "#[derive(Debug)]\npub struct NAME;"),
    ),
    _cargo('pub fn f() -> NAME { "a" }', ("String", "u32"), edit=("FILE.rs", '"a"', '"a".to_string()')),
    _cargo(
        '#[test]\nfn FILE() { std::env::var("NAME").expect("NAME must be set"); }',
        ("DATABASE_URL", "REDIS_URL"),
        "cargo test",
        edit=(".cargo/config.toml", "", '[env]\nNAME = "local"'),
    ),
    _tsc("NAME.length;", ("VERSION", "RELEASE"), edit=("FILE.ts", "// top", "declare const NAME: string;")),
    _tsc("import { a } from './NAME';", ("money", "dates"), edit=("NAME.ts", "", "export const a = 1;")),
    _tsc("function f(NAME) {}", ("request", "reply"), edit=("FILE.ts", "(NAME)", "(NAME: string)")),
    _tsc("['a'].NAME('a');", ("includes", "flatMap"), edit=("tsconfig.json", '["es5"]', '["es2016"]')),
    _tsc(
        "interface User {\nid: number }\ndeclare const user: User;\nuser.NAME;",
        ("email", "phone"),
        edit=("FILE.ts", "id: number", "NAME: string;\nid: number"),
    ),
    _npm("npm run NAME", "", ("lint", "e2e"), edit=("package.json", '"test":', '"NAME": "node -v",\n"test":')),
    _npm(
        "npm test",
        "require('NAME')",
        ("left-pad", "right-pad"),
        files={
            "vendor/left-pad/package.json": '{"name": "left-pad", "version": "1.0.0"}',
            "vendor/left-pad/index.js": "",
        },
        step="npm install ./vendor/left-pad",
    ),
    _npm(
        "npm test",
        "NAME.join('a')",
        ("posix", "win32"),
        edit=("FILE.js", "NAME.join", "const { NAME } = require('path');\nNAME.join"),
    ),
    _npm(
        "npm test",
        "require('fs').readFileSync('NAME.json')",
        ("settings", "secrets"),
        files={"example.json": "{}"},
        step="cp example.json NAME.json",
    ),
    Case(
        "make", {"Makefile": "PAD\nFILE: NAME\n\t@true\n"}, ("protos", "schemas"), ("Makefile", "@true", "@true\nNAME:")
    ),
    Case("make", {"Makefile": "PAD\nFILE:\n\t./NAME\n"} | _TOOL, ("tool.sh", "other.sh"), step="chmod +x NAME"),
    Case(
        "make",
        {"Makefile": "PAD\nifndef NAME\n$(error NAME is not set)\nendif\nFILE:\n\t@true\n"},
        ("BOARD", "ARCH"),
        rerun="make NAME=arm",
    ),
    Case(
        "make",
        {"Makefile": "PAD\nCC = NAME\nFILE:\n\t$(CC) --version\n"},
        ("gcc-4.8", "clang-3"),
        ("Makefile", "CC = NAME", "CC = gcc"),
    ),
    _gcc(
        "return NAME(count);",
        ("sqrt", "cbrt"),
        "#include <math.h>",
        rerun="gcc -Werror=implicit-function-declaration FILE.c -o FILE -lm",
    ),
    _gcc("return NAME(words[0]);", ("strlen", "atoi"), edit=("FILE.c", "/* top */", "#include <string.h>")),
    _gcc(
        "return 0;",
        ("shop.h", "cart.h"),
        '#include "NAME"',
        files={"include/shop.h": ""},
        rerun="gcc -Iinclude -Werror=implicit-function-declaration FILE.c -o FILE",
    ),
    _gcc("NAME a = 0; return a;", ("uint8_t", "ssize_t"), edit=("FILE.c", "/* top */", "#include <stdint.h>")),
    _gcc("return NAME;", ("INT_MAX", "EINVAL"), edit=("FILE.c", "/* top */", "#include <limits.h>")),
]


class Folder:
    """One case laid out in a folder of the project, with a session at work in it."""

    def __init__(self, project, case, folder, name, variables):
        self.case = case
        self.variables = variables
        self.path = project.root / folder
        self.session = Played(project, cwd=self.path)
        self.words = {"NAME": name, "FILE": self.path.name, "PAD": "\n" * len(folder)}
        for path, text in case.files.items():
            self._write(self.filled_in(path), self.filled_in(text))

    def filled_in(self, text):
        """Return the text with this folder's words in place of NAME, FILE and PAD."""
        for mark, word in self.words.items():
            text = text.replace(mark, word)
        return text

    def run(self, command, *, passes):
        """Run a command, assert that it passes or fails as `passes` says, and return the command with its output."""
        command = self.filled_in(command)
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.path,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=_TIMEOUT_SECONDS,
        )
        assert (done.returncode == 0) == passes, f"{command} in {self.path}:\n{done.stdout}"
        return command, done.stdout

    def solve(self):
        """Record the case's failure, its fix and a passing run. Return the text that a hint has to name."""
        case = self.case
        self.session.fails(*self.run(case.command, passes=False))
        self.session.passes("git status --short", "?? .")
        if case.edit:
            path, old, new = map(self.filled_in, case.edit)
            self._write(path, (self.path / path).read_text().replace(old, new, 1) if old else new)
            self.session.edits((self.path / path).relative_to(self.session.project.root), new, old)
        if case.step:
            self.session.passes(*self.run(case.step, passes=True))
        self.session.passes(*self.run(case.rerun or case.command, passes=True))
        return self.filled_in(case.step or case.rerun or f"{self.path.name}/{case.edit[0]}")

    def hint(self):
        """Run the failing command, and return the hint that the session is given for it."""
        return self.session.meets(*self.run(self.case.command, passes=False))

    def _write(self, path, text):
        """Write a file at a path relative to this folder, making its parents."""
        (self.path / path).parent.mkdir(parents=True, exist_ok=True)
        (self.path / path).write_text(text)


def _tool_environment(cache):
    """Return the tools' environment: no network, and no file outside the temporary folders."""
    return os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "GOPROXY": "off",
        "CARGO_NET_OFFLINE": "true",
        "npm_config_offline": "true",
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
        "npm_config_cache": cache,
    }


def main():
    """Solve each case once, then report how often the same error, and a close one, get that fix as a hint."""
    print_machine()
    with scratch_project() as project, tempfile.TemporaryDirectory() as cache:
        repository(project.configure().root)
        variables = _tool_environment(cache)
        cases = [case for case in CASES if shutil.which(case.command.split()[0], path=variables["PATH"])]
        fixes = [
            Folder(project, case, f"case{at}/billing", case.names[0], variables).solve()
            for at, case in enumerate(cases)
        ]
        found = wrong = 0
        for at, (case, fix) in enumerate(zip(cases, fixes, strict=True)):
            again = Folder(project, case, f"case{at}/more/mailer", case.names[0], variables).hint()
            close = Folder(project, case, f"case{at}/close/billing", case.names[1], variables).hint()
            found += fix in again
            wrong += bool(close)
            if fix not in again or close or "--verbose" in sys.argv:
                print(
                    f"{case.command} {case.names}",
                    *again.splitlines()[3:-1] or ["no hint"],
                    *close.splitlines()[3:-1],
                    sep="\n  ",
                )
    report("Solved errors that get their fix elsewhere", f"{found} of {len(cases)}", "at least 90%")
    report("Close but different errors that get a fix", f"{wrong} of {len(cases)}", "at most 1 of 30")


if __name__ == "__main__":
    main()
