"""One request from a hook and its reply, both plain JSON. The worker and the hook's own child answer it alike."""

from __future__ import annotations

from membrick.config import limits, scopes
from membrick.config.workspace import Workspace
from membrick.pipeline.index import analysis, words
from membrick.pipeline.queue import peek
from membrick.pipeline.recall import notices, project_commands
from membrick.pipeline.recall.asker import Asker
from membrick.pipeline.recall.render.block import count_entries, joined, recall_block
from membrick.pipeline.recall.render.excerpt import size
from membrick.pipeline.recall.render.still_true import check_entries
from membrick.pipeline.recall.select.packing import Packer
from membrick.pipeline.store import session_list
from membrick.pipeline.store.reader import open_for_reading
from membrick.stages import layout
from membrick.stages.redact.injected import typed_words
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import NotRequired, TypedDict

    from membrick.pipeline.index.embedder import Embedder
    from membrick.pipeline.recall.brief import Brief
    from membrick.pipeline.recall.engine import Recall
    from membrick.pipeline.recall.rank.gather import Source
    from membrick.pipeline.recall.render.block import Passage
    from membrick.pipeline.store.reader import StoreReader

    class Request(TypedDict):
        """A hook's request for memory, as plain JSON. `since` is None for a host that keeps no context.

        `brief` is "due", "rules" (for a subagent), "if asked", "given" (so only another branch's can be) or "no".
        """

        root: str
        scopes: list[tuple[str, str]]  # the name and the root of each, the project's first
        now: int
        session: str
        branch: str
        checkout: str
        folder: str
        is_subagent: bool
        given: list[str]
        since: int | None
        limit: int
        brief: str
        rule_files: list[str]  # those that the host loads by itself
        tells_person: bool
        prompt: NotRequired[str]
        error: NotRequired[str]  # a signature
        files: NotRequired[list[str]]  # their keys

    class Injection(TypedDict):
        """The record of one brief, recall or hint: what caused it, the memories' ids, its size, and why."""

        trigger: str
        ids: list[str]
        bytes: int
        reason: str

    class Reply(TypedDict):
        """The answer to a hook: the text for the agent, the lines for the person, and the records to log."""

        context: str
        for_person: list[str]
        injections: list[Injection]


_USUAL_RULE_FILES = ("AGENTS.md", "CLAUDE.md")
_MOST_RULES_CHECKED = 60  # against the working tree; more never fit in a brief
_NO_BRIEF = "no pinned note, and no work on this branch"
_RESUMING_CHARACTERS = 500  # a longer prompt does more than ask where work stands


class Answer:
    """Answers a hook's request when it is made, and holds the `reply`. `recall` tells how its entries came about."""

    def __init__(
        self,
        request: Request,
        embedder: Embedder | None = None,
        send: Callable[[Reply], None] = lambda _: None,
        copies: Mapping[str, Source] | None = None,
    ) -> None:
        """Build the reply to a recall request. If that fails, retry without any damaged store other than the project's.

        `send` gets the reply before the stores are closed, so that nobody waits for that. `copies` maps workspace roots
        to stores that are already open.
        """
        self._copies = copies or {}
        self._send = send
        self._embedder = embedder
        self._request = request
        self._now = request["now"]
        roots = [root for _, root in request["scopes"]]
        try:
            self._answer_from(roots)
        except Exception:
            from membrick.pipeline.store import other_scopes

            sound = [root for root in roots if root == request["root"] or not other_scopes.is_damaged(Workspace(root))]
            if sound == roots:
                raise
            self._answer_from(sound)

    def _answer_from(self, roots: list[str]) -> None:
        """Open the stores of the workspaces at `roots`, build the reply from them, send it, and close them."""
        request = self._request
        has_conversation = "prompt" in request and request["session"] and request["since"] is not None
        self._asker = Asker(
            request["session"],
            request["branch"],
            set(request["given"]),
            request["since"],
            checkout=request["checkout"],
            folder=request["folder"],
            is_subagent=request["is_subagent"],
            queued=peek.newest(Workspace(request["root"])) if has_conversation else (),  # before any store is opened
        )
        self.reply: Reply = {"context": "", "for_person": [], "injections": []}
        self.recall: Recall | None = None
        self.brief: Brief | None = None
        self._entries = 0
        self._stores: dict[str, StoreReader] = {}
        try:
            for root in roots:
                if store := self._copies[root].store if root in self._copies else open_for_reading(Workspace(root)):
                    self._stores[root] = store
            self._answer()
            self._send(self.reply)
        finally:
            for root in self._stores.keys() - self._copies.keys():
                self._stores[root].close()

    @property
    def _project(self) -> StoreReader | None:
        """Return the project's own store, or None if it has none."""
        return self._stores.get(self._request["root"])

    def _answer(self) -> None:
        """Fill the reply: the brief (rules and recent work) if due, then memories for the prompt, error or files."""
        request = self._request
        prompt = typed_words(encode(request.get("prompt", ""))).decode()
        if request["brief"] != "no" and (branch := self._branch_asked_about(prompt)):
            self._asker.branch = branch
            self._brief("the prompt asks about a branch", with_rules=request["brief"] != "given", with_work=True)
            return
        resumes = len(prompt) < _RESUMING_CHARACTERS and words.asks_to_resume(analysis.words_in(prompt))
        if request["brief"] == "rules":
            self._brief("a subagent starts")
        elif request["brief"] in ("due", "if asked") and resumes:
            self._brief("the prompt asks to resume", with_work=True, any_branch=True)
        elif request["brief"] == "due":
            self._brief("a new context", with_work=True)
        elif request["brief"] == "if asked" and request["since"] is None and "prompt" in request:
            self._brief("pinned notes")  # with no context kept, standing rules come with every turn
        if "prompt" in request:
            self._entries_for(prompt)
        elif "error" in request or "files" in request:
            self._hint()

    def _branch_asked_about(self, prompt: str) -> str:
        """Return the branch in a prompt such as "where did we leave the NAME branch?"; "" if no session had it."""
        project = self._project
        said = [word.strip("`'\"?.,!") for word in prompt.split(maxsplit=words.LONGEST_RESUMING)]
        if project is None or not project.is_migrated or len(said) > words.LONGEST_RESUMING:
            return ""
        for name in (name for name in said if name and ("branch" in said or not name.isalpha())):
            rest = " ".join(word for word in said if word not in (name, "branch"))
            if words.asks_to_resume([*analysis.words_in(rest), "off"]) and session_list.has_branch(project, name):
                return name
        return ""

    def _brief(
        self, reason: str, *, with_rules: bool = True, with_work: bool = False, any_branch: bool = False
    ) -> None:
        """Add the brief to the reply: pinned rules, recent sessions' work and project commands, as the flags select.

        With `any_branch`, fall back to work on other branches if this one has no history.
        """
        from membrick.pipeline.recall import rules
        from membrick.pipeline.recall.brief import Brief
        from membrick.pipeline.recall.latest_work import latest_work

        request = self._request
        project = self._project
        rule_files = rules.read_rule_files(request["rule_files"])
        wanted = rules.without_those_in(rules.in_force(self._stores.values()), rule_files) if with_rules else []
        self._label_users_notes(wanted)
        check_entries(wanted[:_MOST_RULES_CHECKED], self._asker)
        work: list[list[Passage]] = []
        commands: list[Passage] = []
        if with_work and project:
            work = latest_work(project, self._asker, any_branch=any_branch)[0]
        if with_work and with_rules and project:
            usual_files = [f"{self._asker.checkout}/{name}" for name in _USUAL_RULE_FILES]
            commands = project_commands.for_brief(
                project, self._asker, f"{rule_files}\n{rules.read_rule_files(usual_files)}"
            )
        if request["since"] is None:  # AgentFlow takes five memories in all, so leave some for the prompt
            brief = Brief(wanted, work, commands, self._now, limits.RECALL_ENTRIES - (0 if with_work else 2))
            self._entries = count_entries(brief.passages)
        else:
            brief = Brief(wanted, work, commands, self._now)
        self.brief = brief
        if brief.passages or with_work:
            self._add_block("brief", brief.block(), brief.passages, reason if brief.passages else _NO_BRIEF)
        if request["tells_person"]:
            about_reflecting = notices.about_reflecting(Workspace(request["root"]), project) if project else ""
            self.reply["for_person"] += filter(None, [notices.about_brief(brief), about_reflecting])

    def _entries_for(self, prompt: str) -> None:
        """Add to the reply the memories that a prompt recalls, led by the project's commands if it asks for them."""
        limit = min(self._request["limit"], limits.RECALL_ENTRIES - self._entries)
        if not prompt.strip():
            self._add("prompt", [], "the prompt only saves a rule, or has no typed words")
        elif not self._stores:
            self._add("prompt", [], "nothing is stored yet")
        elif limit <= 0:
            self._add("prompt", [], "no room")
        elif self._project and (commands := project_commands.for_prompt(self._project, self._asker, prompt)):
            notes = (
                [each for each in self._recalled(prompt, limit - 1)[0] if each.row.kind == layout.NOTE]
                if limit > 1
                else []
            )
            packer = Packer(self._now, most_bytes=limits.RECALL_BYTES, most_entries=limit)
            for passage in [*commands, *notes]:
                packer.add([passage])
            self._add("prompt", packer.passages, "the prompt asks how this project is run")
        else:
            self._add("prompt", *self._recalled(prompt, limit))

    def _recalled(self, prompt: str, limit: int) -> tuple[list[Passage], str]:
        """Search every open store for a prompt, and return the passages and why they, or none, were chosen."""
        from membrick.pipeline.index.reader import IndexReader
        from membrick.pipeline.recall import engine
        from membrick.pipeline.recall.rank.gather import Source

        sources = []
        for root, store in self._stores.items():
            workspace = Workspace(root)
            index = self._copies[root].index if root in self._copies else IndexReader(workspace.index)
            sources.append(Source(workspace, index, store, self._embedder))
        passages, self.recall = engine.recall(prompt, sources, self._asker, limit=limit, now=self._now)
        return passages, self.recall.reason

    def _hint(self) -> None:
        """Add to the reply the notes about the files named in the request, or else the known fix for its error."""
        from membrick.pipeline.recall import hints

        request = self._request
        if "files" in request:
            if notes := hints.notes_on_files(list(self._stores.values()), request["files"], self._asker, self._now):
                self._add("file", notes, "a note names the file")
        elif self._project:
            self._add("error", *hints.for_error(self._project, request["error"], self._asker, self._now))

    def _add(self, trigger: str, passages: list[Passage], reason: str) -> None:
        """Check passages against the working tree and add them to the reply.

        `trigger` is "prompt", "error" or "file".
        """
        self._label_users_notes(passages)
        most_bytes = limits.RECALL_BYTES if trigger == "prompt" else limits.HINT_BYTES
        if passages:
            check_entries(passages, self._asker, most_bytes - size(recall_block(passages, self._now)), self._project)
            self.reply["for_person"].append(notices.about_entries(trigger, passages))
        self._add_block(trigger, recall_block(passages, self._now), passages, reason)

    def _add_block(self, trigger: str, block: str, passages: list[Passage], reason: str) -> None:
        """Append `block`, the formatted text of `passages`, to the reply, and record that the agent has those memories.

        Also add a log record to the reply's "injections" list: what triggered the recall, the ids, the size and
        `reason`.
        """
        ids = [passage.row.id for passage in passages]
        self._asker.given = {*self._asker.given, *ids}
        self.reply["context"] = joined(self.reply["context"], block)
        self.reply["injections"].append({"trigger": trigger, "ids": ids, "bytes": size(block), "reason": reason})

    def _label_users_notes(self, passages: list[Passage]) -> None:
        """Set `is_for_all_projects` on each passage that is a note from the user-wide store, shared by all projects."""
        users = self._stores.get(dict(self._request["scopes"]).get(scopes.USER, ""))
        for passage in passages if users else ():
            passage.is_for_all_projects = bool(users and passage.row.kind == layout.NOTE and users.get(passage.row.id))
