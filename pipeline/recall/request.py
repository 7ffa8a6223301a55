"""One request from a hook and its reply, both plain JSON. The worker and the hook's own child answer it alike."""

from __future__ import annotations

from membrick.config import limits
from membrick.config.workspace import Workspace
from membrick.pipeline.index import analysis, words
from membrick.pipeline.index.reader import IndexReader
from membrick.pipeline.recall import engine
from membrick.pipeline.recall.asker import Asker
from membrick.pipeline.recall.rank.gather import Source
from membrick.pipeline.recall.render.block import joined, recall_block
from membrick.pipeline.store.reader import open_for_reading
from membrick.stages.redact.injected import typed_words
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from membrick.pipeline.index.embedder import Embedder
    from membrick.pipeline.recall.render.block import Passage
    from membrick.pipeline.store.reader import StoreReader

    class Request(TypedDict):
        """`brief` is "due", "if asked" or "no". `since` is None for a host that keeps no context."""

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
        prompt: NotRequired[str]
        error: NotRequired[str]  # a signature
        files: NotRequired[list[str]]  # their keys

    class Injection(TypedDict):
        trigger: str
        ids: list[str]
        bytes: int
        reason: str

    class Reply(TypedDict):
        context: str
        injections: list[Injection]


class Answer:
    """`recall` tells how a prompt's entries came about."""

    def __init__(self, request: Request, embedder: Embedder | None = None) -> None:
        self._embedder = embedder
        self._request = request
        self._now = request["now"]
        self._asker = Asker(
            request["session"],
            request["branch"],
            set(request["given"]),
            request["since"],
            checkout=request["checkout"],
            folder=request["folder"],
            is_subagent=request["is_subagent"],
        )
        self.reply: Reply = {"context": "", "injections": []}
        self.recall: engine.Recall | None = None
        self._entries = 0
        self._stores: dict[str, StoreReader] = {}
        try:
            for _, root in request["scopes"]:
                if store := open_for_reading(Workspace(root)):
                    self._stores[root] = store
            self._answer()
        finally:
            for store in self._stores.values():
                store.close()

    def _answer(self) -> None:
        request = self._request
        prompt = typed_words(encode(request.get("prompt", ""))).decode()
        resumes = len(prompt) < 500 and words.asks_to_resume(analysis.words_in(prompt))
        if request["brief"] == "due" or (request["brief"] == "if asked" and resumes):
            self._brief(with_work=True, asked=resumes)
        elif request["brief"] == "if asked" and request["since"] is None and "prompt" in request:
            self._brief(with_work=False, asked=False)  # with no context kept, standing rules come with every turn
        if "prompt" in request:
            self._entries_for(prompt)
        elif "error" in request or "files" in request:
            self._hint()

    def _brief(self, *, with_work: bool, asked: bool) -> None:
        from membrick.pipeline.recall.brief import Brief

        request = self._request
        brief = Brief(list(self._stores.values()), self._now)
        if with_work and (project := self._stores.get(request["root"])):
            brief.add_work(project, self._asker, any_branch=asked)
        if request["since"] is None:  # AgentFlow takes five memories in all, so leave some for the prompt
            block, passages = brief.block(limits.RECALL_ENTRIES if asked else limits.RECALL_ENTRIES - 2)
            self._entries = block.count("\n[")
        else:
            block, passages = brief.block()
        if passages or with_work:
            reason = "the prompt asks to resume" if asked else "a new context" if with_work else "pinned notes"
            self._add("brief", block, passages, reason if passages else "no pinned note, and no work on this branch")

    def _entries_for(self, prompt: str) -> None:
        limit = min(self._request["limit"], limits.RECALL_ENTRIES - self._entries)
        if not (prompt.strip() and self._stores and limit > 0):
            reason = (
                "the person typed nothing"
                if not prompt.strip()
                else "no room"
                if self._stores
                else "nothing is stored yet"
            )
            self._add("prompt", "", [], reason)
            return
        workspaces = {Workspace(root): store for root, store in self._stores.items()}
        sources = [Source(each, IndexReader(each.index), store, self._embedder) for each, store in workspaces.items()]
        passages, self.recall = engine.recall(prompt, sources, self._asker, limit=limit, now=self._now)
        self._add("prompt", recall_block(passages, self._now), passages, self.recall.reason)

    def _hint(self) -> None:
        from membrick.pipeline.recall import hints

        request = self._request
        if (project := self._stores.get(request["root"])) is None:
            return
        if "error" in request:
            passages = hints.known_fix(project, request["error"], self._asker, self._now)
            trigger = "error"
            reason = "the same error was solved before"
        else:
            passages = hints.notes_on_files(list(self._stores.values()), request["files"], self._asker, self._now)
            trigger = "file"
            reason = "a note names the file"
        if passages:
            self._add(trigger, recall_block(passages, self._now), passages, reason)

    def _add(self, trigger: str, block: str, passages: list[Passage], reason: str) -> None:
        ids = [passage.row.id for passage in passages]
        self._asker.given = {*self._asker.given, *ids}
        self.reply["context"] = joined(self.reply["context"], block)
        self.reply["injections"].append(
            {"trigger": trigger, "ids": ids, "bytes": len(block.encode()), "reason": reason}
        )
