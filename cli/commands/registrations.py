"""`doctor`'s look at how hosts are registered."""

import os
from dataclasses import replace
from pathlib import Path

from membrick.cli import hosts
from membrick.cli.commands.findings import FAIL, NOTE, OK, Findings
from membrick.cli.install.executables import executables_in
from membrick.cli.install.plan import Target, registered
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace


def check_registrations(workspace: Workspace) -> Findings:
    found = False
    for host in map(hosts.load, hosts.names()):
        enabled, (recorded, project) = workspace.enabled(host.provider), registered(workspace, host.provider)
        targets = [project, Target(Path(workspace.root), user=True)]
        seen: set[Path] = set()
        for target in targets:
            expected = recorded and not target.user
            try:
                plan = hosts.installer(host.name).plan(target)
                present = [file for file in plan.files if file.ours()]
            except MembrickError as error:
                yield (FAIL if expected else NOTE), str(error)
                continue
            if not expected and all(file.shared or file.path in seen for file in present):
                continue
            found = True
            seen.update(file.path for file in present)
            again = f"Run `membrick install {host.name}{' --user' * target.user}`."
            executables = {path for file in present for entry in file.ours() for path in executables_in(entry)}
            if missing := [path for path in executables if not os.access(path, os.X_OK)]:
                yield FAIL, f"{host.name} calls the executable {missing[0]}, which is missing. {again}"
                continue
            # Judged against the executable that is registered, which need not be the one running this check.
            same = replace(target, executable=min(executables, default=target.executable))
            if stale := [
                file.path for file in hosts.installer(host.name).plan(same).files if file.installed() != file.text
            ]:
                yield FAIL, f"{host.name} is not fully registered in {stale[0]}. {again}"
            else:
                off = "" if enabled else ", but is disabled here"
                yield (NOTE if off else OK), f"{host.name} is registered in {present[0].path if present else '-'}{off}"
            yield from ((NOTE, each) for each in [*plan.warnings, *(file.advice for file in plan.files if file.advice)])
    if not found:
        yield NOTE, "no host is registered. Run `membrick install HOST`."
