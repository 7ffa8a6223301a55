"""Importing what hosts really leave on disk. `test_hosts.py` imports the recorded sessions."""

import copy
import hashlib
import itertools
import json
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from membrick.cli import hosts
from membrick.cli.commands.history import import_history
from membrick.cli.protocols.reading import TranscriptImport
from membrick.pipeline.service.transfer.sanitizing import Sanitizer
from membrick.pipeline.service.transfer.transcripts import EndOfFile, HistoryImport
from support.git import git, repository
from support.hosts import FIXTURES, Agent

HISTORIES = FIXTURES / "histories"
REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
_seconds = itertools.count()


def turn(prompt, answer):
    return f"User: {prompt}\n\nAssistant: {answer}"


def command(typed, output):
    return f"Input:\ncommand: {typed}\n\nResult:\n{output}"


EXPECTED = {
    "claude-fork": [
        turn("Choose a cache for the museum kiosk.", "Use an on-disk LRU."),
        command("free -m", "Mem: 512"),
        turn("Now document it.", "Documented."),
    ],
    "claude-queued": [turn("Add a CSV export.\n\nUse semicolons as the separator.", "Done."), command("ls", "app.py")],
    "claude-rejection-words": [
        turn("Clean up the database.\n\nnever touch the legacy_orders table", "Understood."),
        f"Input:\ncommand: psql -f drop.sql\n\nError:\n{REJECTED} To tell you how to proceed, the user said:\n"
        "never touch the legacy_orders table",
    ],
    "claude-repeated-record": [
        turn("Which codec do the tram cameras use?", "They use AV1."),
        turn("And at what frame rate?", "Twelve frames a second."),
    ],
    "claude-shell-mode": [command("git stash list", "stash@{0}: try the walnut theme")],
    "claude-slash-command": [
        turn("What is the staging host called?", "It is called heron."),
        turn("/audit the coupon rounding in checkout", "Coupons round twice, losing a cent."),
    ],
    "claude-synthetic": ["User: Why is the tram map blank?"],
    "claude-workflow-subagent": [
        turn("Research tide APIs.", "The workflow has finished."),
        command("cat quota.txt", "buoy_quota is 40 a minute"),
    ],
    "cline-data-dir": [turn("Where do the beehive scales report?", "To the apiary_ingest topic.")],
    "cline-plan-answer": [
        turn("Plan the move of the ticket store.", "First copy tickets to the ledger_v2 table, then switch reads.")
    ],
    "cline-text-results": [
        turn("Check the bakery schema.", "One column is absent."),
        command("make schema", "column oven_slot is missing"),
    ],
    "codex-fork": [
        turn("Pick a port for the ferry API.", "Use port 7310."),
        turn("Try gRPC for the ferry API instead.", "Switched it to gRPC."),
    ],
    "codex-guardian": [],
    "codex-legacy-tools": [
        turn("Why does the invoice test fail?", "A key is missing."),
        command("pytest tests/test_invoice.py", "KeyError: 'vat_bracket'\n\nError:\nExit code 1"),
    ],
    "codex-zst": [turn("Which queue feeds the label printer?", "The spool_west queue.")],
    "gemini-cli-home": [turn("What powers the rooftop sensor?", "A supercapacitor.")],
    "gemini-json": [turn("Which font do the parcel labels use?", "They use Inconsolata.")],
    "copilot-autopilot": [
        turn(
            "Convert all the recipe fixtures to TOML.",
            "I have done the first few.\n\nCarrying on with the rest.\n\n"
            "All 14 fixtures are TOML now; sourdough.yaml had a duplicate key, which I removed.",
        )
    ],
    "copilot-shell-mode": [
        command("ls migrations | tail -1", "0042_add_hive_weights.sql"),
        turn("Is that the latest one?", "Yes, it is."),
    ],
    "cursor-redacted": [
        turn("Where is the compost rota built?", "I will look.\n\nIn rota/compost.ts, from the members' list.")
    ],
    "gemini-compression": [
        turn("Which queue feeds the kiln scheduler?", "It reads from firing_requests."),
        "<scratchpad>\nNothing is missing from the snapshot.\n</scratchpad>\n<state_snapshot>\n"
        "  <overall_goal>Move the kiln scheduler to weekly batches.</overall_goal>\n</state_snapshot>",
        turn("Make the batch weekly.", "Batches are weekly now."),
    ],
    "gemini-shell-mode": [
        turn("Is anything stashed?", "I cannot tell from here."),
        command("git stash list", "stash@{0}: On main: glaze experiments"),
    ],
    "gemini-subagent-json": [
        turn("Find who writes the pollen counts.", "The subagent has found it."),
        "Assistant: They are written by pollen_sync.py.",
    ],
    "pi-skill": [
        turn(
            "/skill:release-notes cover only the beekeeping module",
            "Wrote the notes: hive weights are now logged daily.",
        )
    ],
    "qwen-archive": [turn("What limits the canoe hire form?", "MAX_PADDLERS is 6.")],
    "qwen-rewind": [
        turn("Where are the bookings kept?", "In SQLite."),
        turn("Add an index on the booking date.", "Added it in SQLite."),
    ],
}
# What the first release made of these files, as it exported it.
RELEASED = sorted(path.stem for path in (HISTORIES / "imported-by-0.1").iterdir())


@pytest.fixture
def bring(project, capsys):
    """Imports in this process, and returns the report with the warnings."""

    def run(host, path=None):
        import_history(project.workspace, host.partition("-")[0], path, as_json=True)
        printed = capsys.readouterr()
        return json.loads(printed.out) | {"warnings": printed.err}

    return run


def lay(case, folder, project):
    digest = hashlib.sha256(bytes(project.root)).hexdigest()
    for path in shutil.copytree(HISTORIES / case, folder).rglob("*.json*"):
        path.write_bytes(path.read_bytes().replace(b"@ROOT@", bytes(project.root)).replace(b"@HASH@", digest.encode()))
    return folder


def stamp():
    return "2026-03-03T10:{:02}:{:02}Z".format(*divmod(next(_seconds) % 3600, 60))


def write(path, *lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def claude(role, content, **more):
    when = stamp()
    return {"type": role, "sessionId": "s", "uuid": when, "timestamp": when, "message": {"content": content}} | more


def codex(line_type, **payload):
    return {"timestamp": stamp(), "type": line_type, "payload": payload}


def queue(operation, **more):
    return {"type": "queue-operation", "operation": operation, "timestamp": stamp()} | more


def as_released(project, case):
    lines = (HISTORIES / f"imported-by-0.1/{case}.jsonl").read_text().splitlines()
    project.memory.import_lines(lines)
    return project.exported()


@pytest.mark.parametrize("case", EXPECTED)
def test_each_kind_of_history_comes_in_whole_and_once(project, bring, case):
    report = bring(case, HISTORIES / case)
    assert project.contents() == EXPECTED[case]
    assert not report["warnings"]
    assert bring(case, HISTORIES / case)["added"] == 0


@pytest.mark.parametrize("case", RELEASED)
def test_what_the_first_release_imported_is_completed_and_not_doubled(project, bring, case):
    before = [line["content"] for line in as_released(project, case)]
    bring(case, HISTORIES / case)
    kept_as_it_was = case in ("claude-fork", "codex-fork", "codex-guardian")
    assert project.contents() == (before if kept_as_it_was else EXPECTED[case])


@pytest.mark.parametrize("case", RELEASED)
def test_what_was_forgotten_after_the_first_release_imported_it_stays_forgotten(project, bring, case):
    project.memory.forget(*(line["id"] for line in as_released(project, case)))
    bring(case, HISTORIES / case)
    assert project.contents() == []


def test_words_do_not_return_in_a_prompt_once_the_call_that_quoted_them_is_forgotten(project, bring):
    project.memory.forget(as_released(project, "claude-rejection-words")[1]["id"])
    bring("claude", HISTORIES / "claude-rejection-words")
    assert project.contents() == [turn("Clean up the database.", "Understood.")]


@pytest.mark.parametrize("forget", [False, True])
def test_an_event_is_known_again_when_cleaning_has_changed_its_words(project, bring, tmp_path, forget):
    asked = claude("user", "<ide_note>cart.py</ide_note> Why?")
    bring("claude", write(tmp_path / "s.jsonl", asked))
    (first,) = project.exported()
    if forget:
        project.memory.forget(first["id"])
    asked["message"]["content"] = "<system-reminder>cart.py</system-reminder> Why?"
    bring("claude", write(tmp_path / "s.jsonl", asked))
    assert [(line["id"], line["content"]) for line in project.exported()] == (
        [] if forget else [(first["id"], "User: Why?")]
    )


def test_a_fork_is_known_by_its_original_whichever_comes_first(project, bring):
    for name in ("b-fork", "a-original"):
        bring("claude", HISTORIES / f"claude-fork/{name}.jsonl")
    for name in ("rollout-2-fork", "rollout-1-parent"):
        bring("codex", HISTORIES / f"codex-fork/{name}.jsonl")
    assert sorted(project.contents()) == sorted(EXPECTED["claude-fork"] + EXPECTED["codex-fork"])
    ferry = [
        (line["provenance"]["session_id"], line["created_at"][:10])
        for line in project.exported()
        if "ferry" in line["content"]
    ]
    assert ferry == [("cx-parent", "2026-03-03"), ("cx-child", "2026-03-20")]


@pytest.mark.parametrize("form", ["remove", "remove attach", "attach remove", "attach", "popAll"])
def test_a_message_typed_in_mid_turn_is_kept_once_unless_it_was_taken_back(project, bring, tmp_path, form):
    attachment = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": [{"text": "in French"}]}}
    lines = [claude("user", "Write it"), queue("enqueue", content="in French")]
    lines += [attachment if step == "attach" else queue(step) for step in form.split()]
    lines += [queue("enqueue", content="<task-notification>x</task-notification>"), queue("remove")]
    bring("claude", write(tmp_path / "s.jsonl", *lines, claude("assistant", "Voilà")))
    assert project.contents() == [turn("Write it" if form == "popAll" else "Write it\n\nin French", "Voilà")]


def test_a_turn_that_hooks_captured_gains_only_the_words_that_they_missed(project, bring, tmp_path):
    agent = Agent(project, "claude", "s")
    agent.send("UserPromptSubmit", prompt="Write it", prompt_id="p")
    agent.send("Stop", last_assistant_message="Voilà", prompt_id="p")
    lines = claude("user", "Write it", promptId="p"), queue("enqueue", content="in French"), queue("remove")
    for _ in range(2):
        bring("claude", write(tmp_path / "s.jsonl", *lines, claude("assistant", "Well."), claude("assistant", "Voilà")))
        assert project.contents() == [turn("Write it\n\nin French", "Voilà")]


def test_claudes_own_words_are_no_prompt_and_a_subagents_last_word_is_its_answer(project, bring, tmp_path):
    path = write(
        tmp_path / "s.jsonl",
        claude("user", "<command-name>/model</command-name><command-args>opus</command-args>"),
        claude("user", "<local-command-stdout>Set model</local-command-stdout>"),
        claude("user", [{"text": "[Request interrupted by user]"}, {"text": "Use tabs"}]),
        claude("user", "Find the tabs", isSidechain=True, agentId="a"),
        claude("assistant", "Looking.", isSidechain=True, agentId="a"),
        claude("assistant", "None found.", isSidechain=True, agentId="a"),
        claude("assistant", "A summary.", isSidechain=True, agentId="acompact-1"),
        claude("user", "Operation stopped by hook: busy"),
        claude("user", "<task-notification>b7</task-notification>\nRead the output file."),
    )
    bring("claude", path)
    told = [(line["content"], "subagent" in line["provenance"]) for line in project.exported()]
    assert told == [("User: Use tabs", False), ("Assistant: None found.", True)]


def test_codexs_oldest_rollouts_and_every_shape_of_call(project, bring):
    def message(role, text):
        return {"type": "message", "role": role, "content": [{"text": text}]}

    failed = json.dumps({"output": "no rule", "metadata": {"exit_code": 2}})
    (project.home / ".codex/sessions").mkdir(parents=True)
    write(
        project.home / ".codex/sessions/rollout.jsonl",
        {"id": "old", "timestamp": stamp()},
        {"record_type": "state"},
        message("user", f"<environment_context><cwd>{project.root}</cwd></environment_context>"),
        message("user", "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nBuild it"),
        {"type": "function_call", "name": "shell", "arguments": '{"command": ["bash", "-lc", "make"]}', "call_id": "1"},
        {"type": "function_call_output", "call_id": "1", "output": failed},
        {
            "type": "custom_tool_call",
            "name": "apply_patch",
            "input": "*** Begin Patch\n*** Add File: a.py",
            "call_id": "2",
        },
        {"type": "custom_tool_call_output", "call_id": "2", "output": "Exit code: 0\nWall time: 1\nOutput:\nSuccess."},
        message("assistant", "Built."),
    )
    assert not bring("codex")["warnings"]
    made, patched, talk = project.exported()
    assert made["content"] == command("make", "no rule\n\nError:\nExit code 2")
    assert made["provenance"]["failed"]
    assert patched["provenance"]["paths"] == ["a.py"]
    assert patched["content"].endswith("Result:\nSuccess.")
    assert talk["content"] == turn("Build it", "Built.")


def test_a_codex_subagent_is_filed_under_the_persons_session_without_its_task(project, bring, tmp_path):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "main"}}}
    said = [codex("event_msg", type=kind, message=kind) for kind in ("user_message", "agent_message")]
    bring("codex", write(tmp_path / "r.jsonl", codex("session_meta", id="child", source=source), *said))
    (line,) = project.exported()
    assert line["content"] == "Assistant: agent_message"
    assert line["provenance"]["session_id"] == "main"
    assert line["provenance"]["subagent"]


def test_classic_clines_older_markup(project, bring):
    details = f"<environment_details>\n# Current Working Directory ({project.root}) Files\n</environment_details>"
    texts = [
        ["<task>\nFix 'a.py'\n</task>\n\n<file_content path=\"a.py\">\nbody\n</file_content>", details],
        [
            "<thinking>hm</thinking><execute_command><command>make</command></execute_command>\n"
            "[Response interrupted by a tool]"
        ],
        ["[execute_command for 'make'] Result:", "no rule"],
        ["<plan_mode_respond><response>Add a rule.</response></plan_mode_respond>"],
        ["[plan_mode_respond] Result:\n<user_message>\nGo on\n</user_message>"],
        ["<attempt_completion><result>Added.</result></attempt_completion>"],
    ]
    roles = itertools.cycle(["user", "assistant"])
    task = project.home / ".cline/data/tasks/1772528400000"
    task.mkdir(parents=True)
    messages = [{"role": next(roles), "content": [{"type": "text", "text": text} for text in each]} for each in texts]
    write(task / "api_conversation_history.json", messages)
    bring("cline")
    assert project.contents() == [
        turn("Fix 'a.py'", "Add a rule."),
        command("make", "no rule"),
        turn("Go on", "Added."),
    ]
    assert project.exported()[0]["created_at"].startswith("2026-03-03")


@pytest.mark.parametrize(
    ("case", "variable", "below"),
    [
        ("claude-workflow-subagent", "CLAUDE_CONFIG_DIR", "projects/shop"),
        ("cline-data-dir", "CLINE_DATA_DIR", ""),
        ("cline-data-dir", "CLINE_DIR", "data"),
        ("gemini-cli-home", "GEMINI_CLI_HOME", ".gemini/tmp/shop/chats"),
        ("gemini-json", "GEMINI_CLI_HOME", ".gemini/tmp/shop/chats"),
    ],
)
def test_history_is_found_in_a_moved_folder(project, bring, monkeypatch, tmp_path, case, variable, below):
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    lay(case, tmp_path / "moved" / below, project)
    bring(case)
    assert project.contents() == EXPECTED[case]


def test_a_worktree_that_is_gone_is_imported_while_git_knows_it_and_named_after_that(project, bring):
    git(repository(project.root), "worktree", "add", f"{project.root}-hotfix")
    shutil.rmtree(f"{project.root}-hotfix")
    lay("removed-worktree", project.home / ".claude/projects/hotfix", project)
    assert bring("claude")["added"] == 1
    git(project.root, "worktree", "prune")
    report = bring("claude")
    assert report["vanished_folders"] == [f"{project.root}-hotfix"]
    assert f"{project.root}-hotfix" in report["warnings"]


def test_an_import_says_what_it_took_and_what_it_left_out(project, tmp_path):
    folder = lay("codex-legacy-tools", tmp_path / "past", project)
    with (folder / "rollout.jsonl").open("a") as file:
        file.write(json.dumps(codex("hologram")) + '\n{"half')
    (folder / "cut.jsonl.zst").write_bytes((HISTORIES / "codex-zst/rollout-old.jsonl.zst").read_bytes()[:40])
    done = project.run("import", "--from", "codex", folder, code=1)
    for words in ("Added 2 memories", "1 turn(s)", "1  not understood", "1  half-written"):
        assert words in done.stdout.decode()
    for words in ("'hologram', first at rollout.jsonl: line 6", "line 7", "cut.jsonl.zst cannot be read"):
        assert words in done.stderr.decode()


def test_a_file_that_names_no_project_is_not_passed_over_in_silence(project, bring):
    (project.home / ".codex/sessions").mkdir(parents=True)
    (project.home / ".codex/sessions/damaged.jsonl.zst").write_text("not zstd")
    assert "damaged.jsonl.zst" in bring("codex")["warnings"]


def test_a_compression_as_gemini_really_writes_it_loses_and_doubles_nothing(project, bring):
    bring("gemini", HISTORIES / "gemini-compressed-in-place")
    exported = project.exported()
    turns = [line["content"] for line in exported if line["kind"] == "turn"]
    assert turns == [turn("/notes bees", "done"), turn("second question", "done two")]
    assert [line["kind"] for line in exported].count("tool_result") == 7
    assert [line["kind"] for line in exported].count("summary") == 1


def test_a_gemini_subagents_document_is_found_and_filed_under_its_parent(project, bring):
    digest = hashlib.sha256(bytes(project.root)).hexdigest()
    lay("gemini-subagent-json", project.home / f".gemini/tmp/{digest}/chats", project)
    assert project.json("import", "--from", "gemini")["added"] == 2
    assert len({line["provenance"]["session_id"] for line in project.exported()}) == 1


def test_qwens_archived_sessions_are_found(project):
    lay("qwen-archive", project.home / ".qwen/projects/shop", project)
    project.run("import", "--from", "qwen")
    assert project.contents() == EXPECTED["qwen-archive"]


def opencode_database(project, more=""):
    script = (HISTORIES / "opencode-2/opencode.sql").read_text().replace("@ROOT@", str(project.root))
    with closing(sqlite3.connect(path := project.home / "opencode.db")) as database:
        database.executescript(script + more)
    return path


@pytest.mark.parametrize("upgraded", [True, False])
def test_the_sessions_of_opencode_2_come_in_with_any_older_ones(project, bring, upgraded):
    without_older = "DROP TABLE session; DROP TABLE message; DROP TABLE part;"
    report = bring("opencode", opencode_database(project, "" if upgraded else without_older))
    newer = [
        turn("Why is the loom report empty?", "looms.csv has no rows, as the export failed."),
        command("wc -l looms.csv", "0 looms.csv"),
    ]
    assert project.contents() == [turn("List the looms.", "There are four.")] * upgraded + newer
    assert not report["warnings"]


def test_what_opencode_has_undone_is_left_out(project, bring):
    undo = """UPDATE session_v2 SET revert = '{"messageID": "msg_1"}';"""
    assert bring("opencode", opencode_database(project, undo))["left_out"]["withdrawn"] == 3
    assert project.contents() == [turn("List the looms.", "There are four.")]


def test_a_turn_that_codex_rolled_back_is_left_out(project, bring, tmp_path):
    def exchange(prompt):
        return [codex("event_msg", type=kind, message=prompt) for kind in ("user_message", "agent_message")]

    lines = [codex("session_meta", id="s"), *exchange("one"), *exchange("two"), *exchange("three")]
    lines += [codex("event_msg", type="thread_rolled_back", num_turns=2), *exchange("four")]
    bring("codex", write(tmp_path / "rollout.jsonl", *lines))
    assert project.contents() == [turn("one", "one"), turn("four", "four")]


def mangled(value, chance):
    if chance.random() < 0.06:
        return copy.deepcopy(chance.choice([None, 7, True, "", "\ud83d<\0", [], {}, [None], [[{}]], {"type": []}]))
    if isinstance(value, dict):
        return {key: mangled(item, chance) for key, item in value.items() if chance.random() > 0.03}
    return [mangled(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("case", [case for case in EXPECTED if case != "codex-zst"])
def test_no_shape_of_record_stops_a_reader(project, tmp_path, case):
    host = hosts.transcripts(case.partition("-")[0])
    chance = random.Random(case)
    originals = [path for glob in host.globs for path in sorted((HISTORIES / case).rglob(glob))]
    assert originals
    for _ in range(25):
        reading = TranscriptImport(str(project.root))
        for path in originals:
            records = [path.read_text()] if path.suffix == ".json" else path.read_text().splitlines()
            reading.files.append(write(tmp_path / path.name, *(mangled(json.loads(each), chance) for each in records)))
        host.arrange(reading)
        for path in reading.files:
            sanitized = map(Sanitizer(project.workspace).sanitize, host.read(path, reading))
            for item in itertools.chain(*HistoryImport(project.workspace).batches([*sanitized, EndOfFile()])):
                assert item.parts
                assert item.header["kind"] in ("turn", "tool_result", "summary")
