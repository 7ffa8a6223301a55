"""`membrick rules ...`"""

from typing import Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, Root, service_at
from membrick.cli.commands.usage import Commands
from membrick.pipeline.service.api import MemoryService
from membrick.pipeline.service.results import Proposal, Rule

app = Commands()

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="From `membrick rules`.")]
_SHOWN_CHARACTERS = 60


@app.callback(invoke_without_command=True, epilog="Example: membrick rules")
def rules(context: typer.Context, as_json: AsJson = False, root: Root = None) -> None:
    """List the rules in force, and those that agents propose. Example: membrick rules keep 7k2m"""
    if context.invoked_subcommand:
        return
    service = service_at(root)
    in_force = service.rules()
    proposals = service.proposals()
    if as_json:
        output.print_json(
            {"rules": [rule.as_json() for rule in in_force], "proposals": [each.as_json() for each in proposals]}
        )
        return
    _print_rules(in_force)
    if proposals:
        _print_proposals(proposals)


@app.command(epilog="Example: membrick rules keep 7k2m")
def keep(
    ids: Ids,
    user: Annotated[bool, typer.Option("--user", help="Keep it for all your projects.")] = False,
    root: Root = None,
) -> None:
    """Put proposals in force."""
    service = service_at(root)
    for proposal in [service.get(each).id for each in ids]:
        output.say(f"Kept {service.keep_rule(proposal, user=user).id}")
    warn_of_rules_left_out(service)


@app.command(epilog="Example: membrick rules drop 7k2m")
def drop(ids: Ids, root: Root = None) -> None:
    """Retire proposals or rules. `membrick restore` brings one back."""
    service = service_at(root)
    for memory in [service.get(each).id for each in ids]:
        output.say(f"Dropped {service.drop_rule(memory)}")


def warn_of_rules_left_out(service: MemoryService) -> None:
    """Warn on stderr of each rule that does not fit in the brief, which agents are given at a session's start."""
    left_out = [rule for rule in service.rules() if not rule.in_brief]
    for rule in left_out:
        start = " ".join(rule.content.split())[:_SHOWN_CHARACTERS]
        output.warn(f"the rule {rule.id} does not fit in the brief, so agents are not given it: {start}")
    if left_out:
        output.warn("shorten or drop some rules; `membrick rules` lists them")


def _print_rules(in_force: list[Rule]) -> None:
    """Print each rule's id, scope (project or user), whether it fits in the session-start brief, and text.

    If there are no rules, print how to add one.
    """
    if not in_force:
        output.say("No rules. Start a prompt with `remember:`, or run `membrick remember --pin TEXT`.")
        return
    output.say("Rules", "bold")
    output.print_rows(
        (
            f"  {rule.id}",
            rule.scope,
            "in the brief" if rule.in_brief else "DOES NOT FIT",
            " ".join(rule.content.split()),
        )
        for rule in in_force
    )


def _print_proposals(proposals: list[Proposal]) -> None:
    """Print each proposed rule with the user's words that it quotes, and how to keep or drop it."""
    output.say("\nProposals", "bold")
    rows = []
    for proposal in proposals:
        rows.append((f"  {proposal.id}", proposal.content))
        rows.append(("", f'You said: "{proposal.quote}"'))
    output.print_rows(rows)
    output.say("\nNo agent is given these. Use `membrick rules keep ID` or `membrick rules drop ID`.")
