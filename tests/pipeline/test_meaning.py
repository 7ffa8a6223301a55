"""Search by meaning, on a fake with a few synonyms, and on the real model if one is given."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from membrick.config.base import disk
from membrick.pipeline.derived import vectors
from membrick.pipeline.index import embedder, model_folder
from membrick.pipeline.ingest.embed import embed_some
from support.meaning import Fake, lay_model, needs_the_model
from support.project import wait_for


@pytest.fixture
def meaningful(cold, tmp_path, monkeypatch):
    monkeypatch.setattr(embedder, "_OnnxEmbedder", Fake)
    lay_model(tmp_path / "model")
    cold.configure(f'[semantic]\nmodel = "{tmp_path}/model"')
    cold.queue(prompt="Postgres", answer="We moved to Postgres.")
    cold.queue(prompt="Send dunning emails", answer="Thursdays.")
    cold.memory.drain()
    return cold


def embedded(project):
    with closing(sqlite3.connect(vectors.path(project.workspace))) as db:
        return db.execute("SELECT count(DISTINCT memory), (SELECT count(*) FROM codes) FROM signs").fetchone()


def test_a_paraphrase_is_found_and_recalled_and_forget_takes_its_vectors(meaningful):
    question = "Which database do we use?"
    assert "Postgres" in meaningful.found(question)[0]
    assert "Postgres" in meaningful.memory.recall(question)
    assert meaningful.memory.recall("What is the tallest mountain?") == ""
    assert embedded(meaningful) == (2, 4)
    meaningful.memory.forget(matching="Postgres")
    assert embedded(meaningful) == (1, 2)
    assert meaningful.memory.recall(question) == ""


def test_a_memory_forgotten_while_it_is_being_embedded_leaves_no_vector(meaningful):
    note = meaningful.memory.remember("a secret plan")
    model = Fake(model_folder.find(meaningful.workspace))
    real = model.embed

    def forget_then_embed(text):
        meaningful.memory.forget(note.id)
        return real(text)

    model.embed = forget_then_embed
    assert embed_some(meaningful.workspace, model) == 1
    assert embedded(meaningful) == (2, 4)


@pytest.mark.parametrize("accident", ["another model", "damaged vectors"])
def test_vectors_are_made_again(meaningful, tmp_path, accident):
    if accident == "another model":
        lay_model(tmp_path / "model", b"two")
        assert meaningful.memory.status()["model"]["embedded"] == 0
    else:
        Path(vectors.path(meaningful.workspace)).write_bytes(b"scrambled" * 999)
    meaningful.memory.drain()
    assert meaningful.memory.status()["model"]["embedded"] == 2
    assert meaningful.found("database")


def test_with_a_damaged_model_words_still_work_and_the_file_is_named(cold, tmp_path):
    lay_model(tmp_path / "model")
    (tmp_path / "model" / model_folder.WEIGHTS).write_bytes(b"o")
    cold.configure(f'[semantic]\nmodel = "{tmp_path}/model"').memory.remember("the zebra crossing")
    assert cold.found("zebra")
    assert model_folder.WEIGHTS in cold.text("model", "status")


@needs_the_model
def test_the_real_model_answers_a_hook_through_the_worker(cold):
    cold.configure(f'[semantic]\nmodel = "{os.environ["MEMBRICK_TEST_MODEL"]}"', autostart=True)
    cold.turn("Where do the orders live now?", "We moved them from MySQL to Postgres.")
    cold.turn("Pick a logo for the footer.", "The monochrome one.")
    block = wait_for(lambda: cold.ask("Which database stores purchases?"), 60)
    assert "Postgres" in block
    assert "logo" not in block
    assert cold.ask("What is the tallest mountain in Peru?") == ""


def test_a_model_that_a_sandbox_withholds_leaves_the_words(meaningful, monkeypatch):
    def denied(path, *args):
        if path.endswith(model_folder.MANIFEST):
            raise PermissionError(path)
        return opened(path, *args)

    meaningful.memory.remember("We moved to Postgres.")
    opened = disk.open_file
    monkeypatch.setattr(disk, "open_file", denied)
    assert meaningful.found("postgres")
    assert "may not be read" in meaningful.memory.status()["model"]["summary"]
