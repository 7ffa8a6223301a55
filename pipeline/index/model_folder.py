"""Where the embedding model is, and whether it can be used. Nothing here loads it."""

import hashlib
import os
import sys
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec

from membrick.config import user
from membrick.config.base import disk
from membrick.config.base.errors import MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace

WEIGHTS = "onnx/model_quantized.onnx"
TOKENIZER = "tokenizer.json"
FILES = (WEIGHTS, TOKENIZER)
MANIFEST = "membrick-model.json"  # each file's SHA-256, written last
# The default model's files. The thresholds of search by meaning were measured on just these.
TESTED_CHECKSUMS = (
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
)
_OLDEST_GLIBC = (2, 28)
_OLDEST_MACOS_FOR_3_14 = 14
_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_FETCH = "Run `membrick model fetch`."


class NoModelError(MembrickError):
    """There is no usable embedding model, so search goes by words alone."""


class DamagedModelError(NoModelError):
    """A file of the embedding model is missing, or does not match its checksum."""


@dataclass(frozen=True)
class Model:
    """An embedding model on disk: its folder, and the SHA-256 that its manifest gives for each file."""

    folder: str
    checksums: tuple[str, ...]  # of `FILES`

    @property
    def identity(self) -> str:
        """Return a short id made from the files' checksums, which tells this model's vectors from another's."""
        return "-".join(checksum[:16] for checksum in self.checksums)

    @property
    def is_tested(self) -> bool:
        """Return whether this is the default model, on which the thresholds of search by meaning were measured."""
        return self.checksums == TESTED_CHECKSUMS

    def verify(self) -> None:
        """Raise `DamagedModelError` unless each of the model's files exists and matches its checksum."""
        for name, expected in zip(FILES, self.checksums, strict=True):
            path = f"{self.folder}/{name}"
            if not os.path.isfile(path) or checksum(path) != expected:
                raise DamagedModelError(f"the model's file {path} is missing or damaged", _FETCH)


def checksum(path: str) -> str:
    """Return a file's SHA-256 in hex, cached until the file changes."""
    info = os.stat(path)
    return _checksum(path, (info.st_ino, info.st_size, info.st_ctime_ns))


@lru_cache(maxsize=16)
def _checksum(path: str, _version: tuple[int, ...]) -> str:
    """Return a file's SHA-256 in hex. It is cached, since a live status display asks for it every second.

    `_version` is only part of the cache key, so that a changed file is hashed again.
    """
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_libraries() -> None:
    """Raise `NoModelError` unless the `semantic` extra is installed. The error says if this platform cannot have it."""
    if all(map(find_spec, _LIBRARIES)):
        return
    if lacking := _platform_without_wheel():
        cause, remedy = lacking
        raise NoModelError(f"the `semantic` extra needs onnxruntime, which has no build for {cause}", remedy)
    remedy = "Install Membrick with the extra, as in `pipx install --force '/path/to/clone[semantic]'`"
    raise NoModelError("the `semantic` extra is not installed", f"{remedy}, then run `membrick model fetch`.")


def _platform_without_wheel() -> tuple[str, str] | None:
    """Return the name of this platform and a remedy, if onnxruntime has no wheel for it; else None."""
    import platform

    python = sys.version_info[:2]
    older_python = "Install Membrick with Python 3.13."
    if python >= (3, 15):
        return f"Python {python[0]}.{python[1]}", older_python
    if platform.system() == "Darwin" and python == (3, 14):
        macos = int(platform.mac_ver()[0].partition(".")[0] or 0)
        if platform.machine() == "x86_64" or macos < _OLDEST_MACOS_FOR_3_14:
            return "Python 3.14 on this Mac", older_python
    if platform.system() == "Linux":
        library, version = platform.libc_ver()
        if library != "glibc" or tuple(map(int, version.split(".")[:2])) < _OLDEST_GLIBC:
            return f"glibc {version}" if library == "glibc" else "musl", "All else works without it."
    return None


def is_folder(setting: str) -> bool:
    """Return whether the `semantic.model` setting names a folder, and not a model on the hub, which is OWNER/NAME."""
    return setting.startswith(("/", "~", ".")) or setting.count("/") != 1


def folder_of(workspace: Workspace, setting: str) -> str:
    """Return the folder where the model that the `semantic.model` setting names is kept, or would be fetched to.

    It also records the user's data folder in the workspace, for processes that have no HOME.
    """
    if is_folder(setting) or os.path.isdir(f"{workspace.root}/{setting}"):
        return os.path.join(workspace.root, os.path.expanduser(setting))
    # AgentFlow's hooks have no HOME, and so neither have their workers. Any other process leaves them a signpost.
    signpost = f"{workspace.state}/data-folder"
    known = os.fsdecode(disk.read(signpost) or b"") if workspace.open() else ""
    data = user.data_folder() or known or os.path.expanduser("~/.local/share/membrick")
    folder = f"{data}/models/{setting.replace('/', '--')}"
    if data != known and os.path.isdir(folder) and os.access(workspace.state, os.W_OK):
        disk.write_atomically(signpost, [os.fsencode(data)], durable=False)
    return folder


def find(workspace: Workspace) -> Model:
    """Return the embedding model that the settings name. Raises `NoModelError` with the reason if none can be used."""
    settings = snapshot(workspace)["semantic"]
    if not settings["enabled"]:
        raise NoModelError("semantic.enabled is false", "Set it to true in config.toml.")
    require_libraries()
    return read(folder_of(workspace, settings["model"]))


def read(folder: str) -> Model:
    """Return the embedding model that a folder's manifest describes. Raises `NoModelError` if there is none."""
    try:
        manifest = disk.read_state(os.path.realpath(f"{folder}/{MANIFEST}")) if os.path.isdir(folder) else {}
    except PermissionError:  # as in a sandbox
        raise NoModelError(f"the model in {folder} may not be read", "Allow reading that folder.") from None
    if not all(name in manifest for name in FILES):
        raise NoModelError(f"there is no model in {folder}", _FETCH)
    return Model(folder, tuple(str(manifest[name]) for name in FILES))
