"""The embedding model: fetching it, and saying how far it has got. `fetch` is the only code that uses the network."""

import hashlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from membrick.config import scopes
from membrick.config.base import disk
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.defaults import DEFAULTS
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.derived import vectors
from membrick.pipeline.index import embedder, model_folder
from membrick.pipeline.index.model_folder import FILES, MANIFEST, TESTED_CHECKSUMS, DamagedModelError, NoModelError
from membrick.stages.redact.messages import error_line

_DEFAULT_MODEL = DEFAULTS["semantic"]["model"]
_WAIT_SECONDS = 10
_OFFLINE_REMEDY = (
    "Check the network. Or run `membrick model fetch --to DIR` elsewhere, copy DIR here and name it in semantic.model."
)
_UNTESTED_WARNING = "it is not the model that recall was tuned for, so search by meaning may be worse"
_SOCKS_REMEDY = (
    "For a SOCKS proxy, add the package `socksio` beside Membrick, as in `pipx inject membrick-pipeline socksio`."
)


class ModelStatus(TypedDict):
    """Whether the embedding model is in use, how many memories are embedded and pending, and a line that says so."""

    in_use: bool
    damaged: bool
    name: str
    embedded: int
    pending: int
    summary: str


def model_status(workspace: Workspace) -> ModelStatus:
    """Return whether the embedding model is in use, and how many memories are embedded and pending."""
    name = snapshot(workspace)["semantic"]["model"]
    embedded = 0
    pending = 0
    try:
        model = model_folder.find(workspace)
        model.verify()
    except NoModelError as error:
        summary = f"words only: {error}"
        damaged = isinstance(error, DamagedModelError)
        return ModelStatus(in_use=False, damaged=damaged, name=name, embedded=0, pending=0, summary=summary)
    summary = f"{name}, with nothing embedded yet"
    with suppress(sqlite3.OperationalError), vectors.opened(workspace, timeout=0.5) as vector_store:
        if vector_store and vector_store.identity == model.identity:
            embedded, pending = vector_store.counts()
            summary = f"{name}, with {embedded:,} memories embedded and {pending:,} to go"
    if not model.is_tested:
        summary += f"; {_UNTESTED_WARNING}"
    return ModelStatus(in_use=True, damaged=False, name=name, embedded=embedded, pending=pending, summary=summary)


def embed_everything(workspace: Workspace, progress: Callable[[int], None]) -> None:
    """Embed every memory that still lacks a vector, in every scope, if a model is in use."""
    if workspace.has_data() and (model := embedder.for_workspace(workspace)):
        from membrick.pipeline.ingest.embed import embed_all

        for each in scopes.with_data(workspace):
            embed_all(each, model, progress)


def fetch(workspace: Workspace, to: str | None) -> str:
    """Download the embedding model into the folder `to`, or else the configured one, and return that folder.

    An intact model that is already there is kept, and a partial download is never used.
    """
    model_folder.require_libraries()
    setting = snapshot(workspace)["semantic"]["model"]
    folder = os.path.abspath(to or model_folder.folder_of(workspace, setting))
    with suppress(NoModelError):
        model_folder.read(folder).verify()
        return folder
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder", "Name another.")
    earlier = disk.read_state(f"{folder}/{MANIFEST}").get("name", _DEFAULT_MODEL)
    name = str(earlier) if model_folder.is_folder(setting) else setting
    os.makedirs(folder, exist_ok=True)
    for leftover in Path(folder).glob(".partial-*"):
        shutil.rmtree(leftover)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as partial:
        checksums = {file: _download(name, file, partial) for file in FILES}
        if name == _DEFAULT_MODEL and tuple(checksums.values()) != TESTED_CHECKSUMS:
            raise MembrickError(
                f"the hub's files for {name} do not match the checksums that this release was tested with",
                "Check HF_ENDPOINT if you have set it, or install a newer Membrick.",
            )
        for file in FILES:
            os.renames(f"{partial}/{file}", f"{folder}/{file}")
        disk.write_state(f"{folder}/{MANIFEST}", {"name": name, **checksums})
    model_folder.folder_of(workspace, setting)  # leaves the signpost
    return folder


def _download(name: str, file: str, folder: str) -> str:
    """Download one file of the model `name` into `folder`, check it against the hub's checksum, return its SHA-256."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # the client reads both as it loads
    os.environ["HF_HUB_DISABLE_XET"] = "1"  # that way of downloading keeps a cache and logs in HOME
    import huggingface_hub as hub

    token = False if name == _DEFAULT_MODEL else None  # None is the person's saved token, which a private model needs
    try:
        listed = hub.get_hf_file_metadata(hub.hf_hub_url(name, file), token=token, timeout=_WAIT_SECONDS)
        path = hub.hf_hub_download(name, file, token=token, local_dir=folder, cache_dir=f"{folder}/cache")
    except Exception as error:  # the client passes on whatever its own libraries raise
        why = error_line(error).rpartition(". ")[0]
        remedy = _SOCKS_REMEDY if "socks" in str(error).lower() else _OFFLINE_REMEDY
        raise MembrickError(f"{file} of {name} could not be fetched ({why})", remedy) from None
    checksum = model_folder.checksum(path)
    content = Path(path).read_bytes()
    as_in_git = hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()  # the hub's, for a small file
    if listed.etag not in (checksum, as_in_git):
        raise MembrickError(f"{file} of {name} does not match its checksum", "Run this again.")
    return checksum
