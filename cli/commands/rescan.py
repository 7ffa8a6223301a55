"""Applying today's redaction rules to what is stored."""

from dataclasses import asdict

import typer

from membrick.cli.commands import output
from membrick.cli.commands.forget import warn_of_lost_backups
from membrick.cli.commands.options import AsJson, Root, Yes, service_at
from membrick.cli.commands.usage import Commands
from membrick.pipeline.service.erasing.rescan import Finding

app = Commands()

_MOST_PRINTED_FINDINGS = 50


@app.command(epilog="Example: membrick rescan")
def rescan(yes: Yes = False, as_json: AsJson = False, root: Root = None) -> None:
    """Erase the secrets that today's rules find in what is stored. Shows them and asks first."""
    service = service_at(root)
    if not yes:
        with output.progress("Scanning"):
            findings = service.rescan(erase=False).findings
        if findings:
            _print_findings(findings, on_stderr=as_json)
            output.confirm(f"Erase the secrets in {output.memories(len(findings))} for good?")
    backed_up = service._roots_with_backups()
    with output.progress("Erasing"):
        report = service.rescan(erase=True)
    if as_json:
        output.print_json(asdict(report))
    elif report.findings:
        if yes:
            _print_findings(report.findings, on_stderr=False)
        output.say(f"Erased the secrets in {len(report.findings):,} of {output.memories(report.scanned)}.")
        output.say("Agents and exports may have seen them, so replace those that are still valid.")
    else:
        output.say(f"Found no secret in {output.memories(report.scanned)}.")
    warn_of_lost_backups(service, backed_up)
    for problem in report.problems:
        output.warn(problem)
    if report.problems:
        raise typer.Exit(1)


def _print_findings(findings: list[Finding], *, on_stderr: bool) -> None:
    """Print a row for each memory in which a rescan found secrets, up to a limit, then the number not shown."""
    rows = [
        (
            finding.id,
            finding.kind,
            ", ".join(f"{count} {kind}" for kind, count in finding.secrets.items()),
            f"{finding.context} [REDACTED]".lstrip(),
        )
        for finding in findings[:_MOST_PRINTED_FINDINGS]
    ]
    if len(findings) > _MOST_PRINTED_FINDINGS:
        rows.append((f"and {len(findings) - _MOST_PRINTED_FINDINGS:,} more", "", "", ""))
    if on_stderr:
        for row in rows:
            output.warn("  ".join(row))
    else:
        output.print_rows(rows)
