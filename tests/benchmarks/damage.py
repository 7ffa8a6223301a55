"""What a flipped bit or a cut file costs: `python -m benchmarks.damage [--flips N] [--cuts N]`, from `tests`.

Each trial damages one file of a fresh copy of the same workspace, runs the commands, then `repair`, and compares
the export with the true one. Every second trial lets a writer meet the damage before anything has examined it.
"""

import argparse
import json
import os
import random
import shutil
import sys
from collections import Counter
from pathlib import Path

from benchmarks.common import print_machine, report, scratch_project
from membrick import MembrickError
from membrick.pipeline.service.health import checks
from support.memories import fill

_PARTS = ("store", "store", "store", "ledger", "index")  # the store is the one that can lose something


class Bench:
    """A filled workspace and a clean copy of it, from which each trial of damage starts."""

    def __init__(self, project, memories, *, backup):
        self._project = project
        self._memory = project.memory
        project.configure(f"[backup]\nautomatic = {str(backup).lower()}")
        fill(project, memories)
        project.queue(prompt="still queued", at=1_800_000_000)
        self._template = project.root.with_name("template")
        self._folders = {"workspace": project.folder, "home": project.home}
        for name, folder in self._folders.items():
            shutil.copytree(folder, self._template / name)
        self.truth = project.exported()

    def trial(self, part, kind, chance, *, writer_first):
        """Damage one file of `part` (store, ledger or index) by a flip or a cut, run the commands, and repair.

        Return the set of outcomes, such as "crash", and the share of the memories that came back exactly.
        """
        for name, folder in self._folders.items():
            shutil.rmtree(folder)
            shutil.copytree(self._template / name, folder)
        self.damaged = _damage(self._file(part, chance), kind, chance)
        memory = self._memory
        seen = set()
        for command in (memory.drain, memory.status) if writer_first else (memory.status,):
            _attempt(command, seen)
        _attempt(lambda: memory.search("lemon harbour"), seen)
        _attempt(memory.list, seen)
        exported = []
        export_passed = _attempt(lambda: exported.extend(map(json.loads, memory.export())), seen)
        doctor_passed = _attempt(lambda: checks.check_store(self._project.workspace), seen)
        stored = self.truth[:-1]
        if (export_passed or doctor_passed) and exported[: len(stored)] != stored:
            seen.add("false health")
        _attempt(lambda: memory.forget(matching="no such text"), seen)
        return seen, self._repair(seen)

    def _repair(self, seen):
        """Run `repair`, add its outcomes to `seen`, and return the share of the memories that came back exactly."""
        memory = self._memory
        reports = []
        if not _attempt(lambda: reports.append(memory.repair()), seen):
            seen.add("repair failed")
            return 0.0
        after = []
        exports = _attempt(lambda: after.extend(map(json.loads, memory.export())), seen)
        if not (exports and memory.status()["healthy"] and memory.search("still queued")):
            seen.add("repair failed")
        if after == self.truth:
            seen.add("all back")
        elif reports[0].complete:
            seen.add("false health")
        by_id = {line["id"]: line for line in after}
        return sum(by_id.get(line["id"]) == line for line in self.truth) / len(self.truth)

    def _file(self, part, chance):
        """Return the file of `part` to damage. Of the index's files, one is drawn at random by size."""
        if part != "index":
            return Path(getattr(self._project.workspace, part))
        files = sorted(Path(self._project.workspace.index).iterdir(), key=lambda file: (file.suffix, file.name))
        return chance.choices(files, [file.stat().st_size for file in files])[0]


def _damage(file, kind, chance):
    """Cut the file short or flip one bit, at a random offset, and return a description of the damage."""
    data = bytearray(file.read_bytes())
    at = chance.randrange(len(data))
    if kind == "cut":
        del data[at:]
    else:
        data[at] ^= 1 << chance.randrange(8)
    file.write_bytes(data)
    return f"{kind} at {at} of {file.name}"


def _attempt(command, seen):
    """Call `command` and return whether it succeeded. Any error but a `MembrickError` adds "crash" to `seen`."""
    try:
        command()
    except MembrickError:
        return False
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            raise
        seen.add("crash")
        print(f"  {error!r}"[:200], file=sys.stderr)
        return False
    return True


def run(options, *, backup):
    """Run and report all trials, with or without a backup, and return how many failed."""
    with scratch_project() as project:
        os.environ["HOME"] = str(project.home)
        os.environ.pop("XDG_DATA_HOME", None)
        bench = Bench(project, options.memories, backup=backup)
        failures = 0
        for kind, trials in (("flip", options.flips), ("cut", options.cuts)):
            outcomes = Counter()
            saved = []
            for number in range(trials):
                part = _PARTS[number % len(_PARTS)]
                chance = random.Random(f"{options.seed} {kind} {number}")
                seen, share = bench.trial(part, kind, chance, writer_first=number % 2 == 1)
                outcomes.update(seen)
                if part == "store":
                    saved.append(share)
                if seen - {"all back"} or (backup and "all back" not in seen):
                    failures += 1
                    print(f"  trial {number}, {bench.damaged}: {sorted(seen)}", file=sys.stderr)
            if trials:
                _report(f"{trials:,} {kind}s, {'a' if backup else 'no'} backup", trials, outcomes, saved, backup)
        return failures


def _report(title, trials, outcomes, saved, backup):
    """Print how many trials got everything back, the share of a store that was saved, and the count of each fault."""
    report(f"{title}: everything back", f"{outcomes['all back']:,} of {trials:,}", "all" if backup else "")
    report(f"{title}: share saved of a damaged store", f"mean {sum(saved) / len(saved):.2%}, least {min(saved):.1%}")
    for fault in ("crash", "false health", "repair failed"):
        report(f"{title}: {fault}", str(outcomes[fault]), "0")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in {"--flips": 1000, "--cuts": 100, "--memories": 120, "--seed": 1}.items():
        parser.add_argument(flag, type=int, default=default)
    parser.add_argument("--backup", action=argparse.BooleanOptionalAction, help="Only one of the two halves.")
    arguments = parser.parse_args()
    print_machine()
    halves = [True, False] if arguments.backup is None else [arguments.backup]
    sys.exit(bool(sum(run(arguments, backup=half) for half in halves)))
