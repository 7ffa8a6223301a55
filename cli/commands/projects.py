"""`membrick projects`: every memory that this user has."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, Root, Yes, service_at
from membrick.cli.commands.usage import Commands
from membrick.pipeline.service.results import search_json

if TYPE_CHECKING:
    from membrick.pipeline.service.sharing.projects import AllProjectsSearch, ProjectSummary

app = Commands(
    help="List every project that has a memory or a backup. `projects erase PATH` erases one.",
    epilog="Example: membrick projects",
)


@app.callback(invoke_without_command=True)
def projects(context: typer.Context, as_json: AsJson = False, root: Root = None) -> None:
    if context.invoked_subcommand:
        return
    found = service_at(root).projects()
    if as_json:
        output.print_json({"projects": [project.as_json() for project in found]})
    elif found:
        output.print_rows([("Project", "Memories", "Size", "Last used", ""), *map(_project_row, found)])
    else:
        output.say("No project has a memory or a backup.")


def _project_row(project: "ProjectSummary") -> tuple[str, ...]:
    """Return a project's table cells: its root, memories, size, last use, and whether only backups remain."""
    from rich.filesize import decimal

    used = output.local_time(project.last_used) if project.last_used else ""
    state = ""
    if not project.has_memory:
        state = "only backups" if project.exists else "only backups; the folder is gone"
    return project.root, f"{project.memories:,}", decimal(project.bytes), used, state


@app.command(epilog="Example: membrick projects erase ~/code/old-shop")
def erase(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="The project's folder, as `projects` lists it.")],
    yes: Yes = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Erase a project's memory, its settings, and every copy that Membrick made of them on this machine."""
    service = service_at(root)
    if not yes:
        for copy in service._project_copies(path):
            output.warn(f"to erase: {copy}")
        output.confirm("Erase this project's memory, settings and backups for good?")
    erased = service.erase_project(path)
    if as_json:
        output.print_json({"erased": erased})
        return
    for copy in erased:
        output.say(f"Erased {copy}")
    output.say(
        "If any hooks are still installed, they start a new memory there, without the project's earlier settings."
    )


def print_search(found: "AllProjectsSearch", *, as_json: bool) -> None:
    """Print the hits of `search --all-projects`, each under its project's root, and warn of the search's problems."""
    for problem in found.problems:
        output.warn(problem)
    if as_json:
        output.print_json(search_json(found.hits))
        return
    for hit in found.hits:
        is_personal = hit.provenance.get("scope") == "user"
        output.say("Your notes for all projects" if is_personal else hit.provenance["project_root"], "bold")
        output.print_memories([hit])
    if not found.hits:
        output.warn("nothing matches in any project")
