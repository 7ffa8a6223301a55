"""`membrick queue ...`"""

import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from membrick.cli.commands import output, status_views
from membrick.cli.commands.options import AsJson, Root, service_at
from membrick.cli.commands.prometheus import as_prometheus_text
from membrick.cli.commands.usage import Commands
from membrick.pipeline.service.health.status import Status

app = Commands(help="Watch and work the queue. Example: membrick queue status", no_args_is_help=True)

_CLEAR_SCREEN = "\x1b[2J\x1b[H"


@app.command(epilog="Example: membrick queue status --watch")
def status(
    watch: Annotated[bool, typer.Option("--watch", help="Refresh each second, until Ctrl-C.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 when unhealthy.")] = False,
    prometheus: Annotated[bool, typer.Option("--prometheus", help="Print Prometheus metrics.")] = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Show the health of the queue, the worker and the store."""
    service = service_at(root)

    def show() -> Status:
        """Print the current status report in the format that the options chose, and return the report."""
        report = service.status()
        if watch and sys.stdout.isatty():
            print(_CLEAR_SCREEN, end="")
        if as_json:
            output.print_json(report)
        elif prometheus:
            print(as_prometheus_text(report))
        else:
            status_views.print_status_table(report)
        sys.stdout.flush()
        return report

    report = show()
    with suppress(KeyboardInterrupt):
        while watch:
            time.sleep(1)
            report = show()
    if check and not report["healthy"]:
        output.warn(report["problems"][0])
        raise typer.Exit(1)


@app.command(epilog="Example: membrick queue drain")
def drain(as_json: AsJson = False, root: Root = None) -> None:
    """Wait until all that is queued is searchable or dead. It needs no running worker."""
    service = service_at(root)
    with output.progress("Draining") as advance:
        service.drain(progress=advance)
    report = service.status()
    if as_json:
        output.print_json(report)
    else:
        output.say("Drained: {processed:,} processed in all, {pending:,} pending, {dead:,} dead.".format_map(report))
    for problem in report["problems"]:
        output.warn(problem)


@app.command(epilog="Example: membrick queue dead")
def dead(as_json: AsJson = False, root: Root = None) -> None:
    """List the dead letters: the events that could not be stored, and why."""
    letters = service_at(root).dead_letters()
    if as_json:
        output.print_json({"results": letters})
        return
    for letter in letters:
        queued = output.local_time(letter["queued_at"])
        output.say(f"{letter['id']}  {queued}  {letter['source'] or '?'}  after {letter['attempts']} attempt(s)")
        output.say(f"    {letter['reason']}")
    if not letters:
        output.say("No dead letters.")


@app.command(epilog="Example: membrick queue retry")
def retry(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="From `queue dead`. Default: all of them.")
    ] = None,
    root: Root = None,
) -> None:
    """Try dead letters again."""
    service = service_at(root)
    tried = service.retry_dead_letters(*ids or ())
    output.say(f"Retried {tried}; {len(service.dead_letters())} dead letter(s) remain.")


@app.command(epilog="Example: membrick queue discard 7k2m9xw4rt8v")
def discard(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="From `queue dead`.")], root: Root = None
) -> None:
    """Give up dead letters for good."""
    output.say(f"Discarded {service_at(root).discard_dead_letters(*ids)}.")
