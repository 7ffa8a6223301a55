"""What agents are given, and were."""

from typing import Annotated, Any

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import ANY_TEXT, AsJson, Limit, Root, Session, service_at, text_or_stdin
from membrick.cli.commands.usage import Commands

app = Commands()


@app.command(epilog="Example: membrick brief")
def brief(
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="The brief of this branch.")] = None,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Print what a session start would give the agent now."""
    context = service_at(root).brief(branch=branch)
    if as_json:
        output.print_json({"context": context})
    elif context:
        print(context)
    else:
        output.warn("nothing would be injected: no note is pinned, and no work is known on this branch")


@app.command(context_settings=ANY_TEXT, epilog='Example: membrick recall "why does the upload test fail?" --explain')
def recall(
    prompt: Annotated[list[str], typer.Argument(metavar="PROMPT...", help="The prompt, or - to read it from stdin.")],
    explain: Annotated[bool, typer.Option("--explain", help="Show each score, and each input's share in it.")] = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Print what a prompt would give the agent."""
    why = service_at(root).explain(text_or_stdin(prompt))
    if as_json:
        output.print_json(why if explain else {"context": why["context"]})
        return
    if explain:
        _print_explanation(why)
    if why["context"]:
        print(why["context"])
    elif not explain:
        output.warn("nothing would be injected; --explain says why")


def _print_explanation(why: dict[str, Any]) -> None:
    """Print why a prompt does or does not recall memories: its keywords, the decision and each candidate's score.

    `why` is the report that `explain` returned for the prompt.
    """
    keywords = [f"{term['term']} ({term['weight']})" for term in why["terms"] if term["telling"]]
    output.say(f"Read as:  {why['read_as'] or '-'}")
    output.say(f"Keywords: {', '.join(keywords) or 'none'}")
    output.say(f"Unknown:  {', '.join(why['unknown_terms']) or 'none'}")
    if why["period"]:
        output.say(f"Period:   {' to '.join(map(output.local_time, why['period']))}")
    output.say(f"Decision: {why['gate']}")
    for each in why["candidates"]:
        _print_candidate(each)


def _print_candidate(candidate: dict[str, Any]) -> None:
    """Print a candidate memory's recall score and how much each factor added. A star means the agent would get it."""
    score = "not scored" if candidate["worth"] is None else f"score {candidate['worth']:+.2f}"
    star = "*" if candidate["shown"] else " "
    output.say(f"  {star} {candidate['id']}  {score}  {candidate['kind']}: {' '.join(candidate['matched'])}")
    if candidate["inputs"]:
        output.say("      " + ", ".join(f"{name} {share:+.2f}" for name, share in candidate["inputs"].items()))


@app.command(epilog="Example: membrick injected --limit 5")
def injected(session: Session = None, limit: Limit = 20, as_json: AsJson = False, root: Root = None) -> None:
    """List what agents were given and why, silences too."""
    found = service_at(root).injected(session_id=session, limit=limit)
    if as_json:
        output.print_json({"injections": [each.as_json() for each in found]})
        return
    output.print_rows(
        (
            output.local_time(each.at),
            each.session_id,
            each.trigger,
            f"{each.bytes:,} bytes" if each.ids else "silent",
            f"{each.reason}: {' '.join(each.ids)}" if each.ids else each.reason,
        )
        for each in found
    )
    if not found:
        output.warn("No hook has asked for a memory yet.")
