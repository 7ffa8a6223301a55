"""The line that tells the person what their agent was given. It never quotes a memory."""

from __future__ import annotations

from membrick.config.base import times
from membrick.pipeline.state import reflection
from membrick.pipeline.store import session_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace
    from membrick.pipeline.recall.brief import Brief
    from membrick.pipeline.recall.render.block import Passage
    from membrick.pipeline.store.reader import StoreReader

_SESSIONS_BEFORE_REFLECTING = 20
_NAMED_IDS = 3
_WHAT = {"prompt": "recalled {}", "error": "gave a known fix for this error", "file": "gave {} on this file"}


def about_brief(brief: Brief) -> str:
    """Return a line that tells the user what the agent was given at its start, and how many rules did not fit.

    Return "" if there is nothing to report.
    """
    parts = [_counted(len(brief.rules), "rule", "rules")] if brief.rules else []
    if brief.sessions:
        parts.append("where work stood")
    if brief.has_commands:
        parts.append("this project's commands")
    line = f"Membrick gave the agent: {', '.join(parts)}." if parts else ""
    if brief.rules_left_out:
        line += f" {_counted(brief.rules_left_out, 'rule', 'rules')} did not fit; see `membrick rules`."
    return line.strip()


def about_entries(trigger: str, passages: list[Passage]) -> str:
    """Return a line for the user such as "Membrick recalled 2 memories (id, id)."

    `trigger` is the cause of the recall: "prompt", "error" or "file".
    """
    ids = ", ".join(passage.row.id for passage in passages[:_NAMED_IDS])
    what = _WHAT[trigger].format(_counted(len(passages), "memory", "memories"))
    return f"Membrick {what} ({ids}{', …' if len(passages) > _NAMED_IDS else ''})."


def about_reflecting(workspace: Workspace, store: StoreReader) -> str:
    """Return a one-time tip about the `reflect` command if it is still unused after many sessions; else "".

    Records that the tip was shown.
    """
    if (
        not store.is_migrated
        or reflection.is_known(workspace)
        or session_list.count(store) < _SESSIONS_BEFORE_REFLECTING
    ):
        return ""
    reflection.note_told(workspace, times.now())
    return "Your agent can turn what you keep repeating into rules: run the `reflect` prompt, or `membrick reflect`."


def _counted(count: int, one: str, many: str) -> str:
    """Return a count with its noun in the singular (`one`) or the plural (`many`)."""
    return f"{count} {one if count == 1 else many}"
