"""AgentFlow's large fields, which arrive as files that are gone once the hook returns."""

from __future__ import annotations

import os
import stat
from hashlib import sha256

from membrick.config import limits
from membrick.config.base import jsontext
from membrick.config.base.errors import InputError
from membrick.pipeline.capture.flatten import too_deep

_FOLDER = (".roo", "hook-payloads")
_PARSED_WHOLE_BYTES = 4 * limits.MIB


def load(field: str, reference: object, root: str) -> object:
    """Load the hook payload's `field` from the JSON file in which AgentFlow put it; as plain text if over 4 MiB.

    `reference` gives the file's path, size and hash. Raise `InputError` if the file is not in the workspace at `root`,
    does not match the reference, or is not JSON.
    """
    try:
        if not isinstance(reference, dict) or reference.get("encoding", "json") != "json":
            raise InputError("is not an object with the encoding json")
        data = _read_verified(reference, root)
        if len(data) <= _PARSED_WHOLE_BYTES:
            return jsontext.loads(data)
        from membrick.pipeline.capture.flatten_large import flatten_json

        return flatten_json(data)
    except InputError as error:
        problem = error.cause
    except RecursionError:
        problem = too_deep().cause
    except OSError as error:
        problem = f"cannot be opened, or leads through a symlink ({error.strerror})"
    except ValueError as error:
        problem = f"is not valid JSON ({error})"
    raise InputError(f"the reference for {field} is refused: {problem}; nothing was captured")


def _read_verified(reference: dict[str, object], root: str) -> bytes:
    """Return the bytes of a referenced file. Raise `InputError` if its location, size or SHA-256 is wrong.

    All are checked on one descriptor, so the file cannot be swapped in between.
    """
    with open(_open_payload_file(str(reference.get("path")), root), "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise InputError("is not a regular file")
        claimed = reference.get("sizeBytes")
        if max(status.st_size, claimed if isinstance(claimed, int) else 0) > limits.FIELD_BYTES:
            raise InputError(f"is too large: a field may hold {limits.FIELD_BYTES // limits.MIB} MiB")
        data = file.readall() if status.st_size == claimed else None
    if data is None or len(data) != claimed:
        raise InputError(f"its size is {status.st_size} bytes, not the sizeBytes given")
    if sha256(data).hexdigest() != str(reference.get("sha256")).lower():
        raise InputError("its sha256 hash is not the one given")
    return data


def _open_payload_file(path: str, root: str) -> int:
    """Open a file in the workspace's `.roo/hook-payloads` for reading, and return its descriptor.

    A path outside that folder is refused, and no symlink below the workspace's `root` is followed.
    """
    above, found, below = path.rpartition("/{}/{}/".format(*_FOLDER))
    steps = [step for step in below.split("/") if step]
    stays_in_folder = found and steps and ".." not in steps
    if not (stays_in_folder and os.path.isabs(path) and os.path.realpath(above or "/") == os.path.realpath(root)):
        raise InputError("is outside the workspace's .roo/hook-payloads")
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    # A sandbox may grant the payload folder alone, so the two levels above it are looked at, not opened.
    if os.path.islink(os.path.join(root, _FOLDER[0])):
        raise InputError("leads through a symlink")
    fd = os.open(os.path.join(root, *_FOLDER), flags | os.O_DIRECTORY)
    for step in steps:
        try:
            inner = os.open(step, flags, dir_fd=fd)
        finally:
            os.close(fd)
        fd = inner
    return fd
