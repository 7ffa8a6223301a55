"""The contract that each host's `hook.py` meets."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from membrick.cli.protocols.call import HookRequest
    from membrick.cli.protocols.fields import Payload

# The `script_limits` that several hosts have in common.
USUAL_SCRIPT_LIMITS = (
    "takes no context from PreToolUse; a cancel from PostToolUse is only told to the model;"
    " TaskCancel runs at the end of every session"
)


class Host:
    """How one agent program speaks to its hooks.

    `name` is what people type and `provider` is what is stored. `events` gives the seconds allowed for each.
    `locate(payload, root)` finds the workspace, `translate(event, payload, root)` says what the event asks for, and
    `reply(event, context, refusal)` words the answer. `script_limits` says what workspace scripts cannot do here.
    `context_events` are those whose context reaches the model: only they are given the brief or a hint.
    """

    def __init__(
        self,
        *,
        name: str,
        provider: str,
        events: dict[str, int],
        context_bytes: int,
        locate: Callable[[Payload, str | None], str | None],
        translate: Callable[[str, Payload, str | None], HookRequest],
        reply: Callable[[str, str, str | None], dict[str, object]],
        script_limits: str,
        context_events: tuple[str, ...],
        keeps_context: bool = True,  # injected text stays in the conversation, so a memory is given only once
        briefs_at_start: bool = True,  # if its session start takes no context, the first prompt gets the brief
        previews: bool = False,  # it takes a preview of each tool result
        runs_scripts: bool = True,
        refuses: bool = True,  # it has a way to stop a prompt or a tool
        exact_root: bool = False,  # the folder that it names is the workspace, whatever repository holds it
        # The members of a reply that show the person a line which the model is not sent; {} where the event has none.
        notice: Callable[[str, str], dict[str, object]] = lambda event, line: {},
        # The rule files that the host loads by itself, for an agent in a folder of a checkout: (checkout, folder).
        rule_files: Callable[[str, str], list[str]] = lambda checkout, folder: [],
        person_types: bool = True,  # its prompts are the person's own words, so `remember:` may pin a rule
        # For a host whose MCP servers cannot trust the folder that they start in: the project of one call, from its
        # tool and arguments. It raises MembrickError when that is unknown or in doubt.
        calling_project: Callable[[str, Payload], str] | None = None,
    ) -> None:
        self.name = name
        self.provider = provider
        self.events = events
        self.context_bytes = context_bytes
        self.locate = locate
        self.translate = translate
        self.reply = reply
        self.script_limits = script_limits
        self.context_events = context_events
        self.keeps_context = keeps_context
        self.briefs_at_start = briefs_at_start
        self.previews = previews
        self.runs_scripts = runs_scripts
        self.refuses = refuses
        self.exact_root = exact_root
        self.notice = notice
        self.rule_files = rule_files
        self.person_types = person_types
        self.calling_project = calling_project


def told_to_model(context: str, refusal: str | None) -> str:
    """Join a workspace hook script's `refusal` message, if any, and `context` into one text for the model.

    Use this for events that cannot be blocked, such as a tool's result.
    """
    return "\n\n".join(filter(None, [refusal, context]))
