"""Reading and writing the Markdown files of team notes."""

import difflib
import os
import re
import stat
from dataclasses import dataclass, field

from membrick.config import team
from membrick.config.base import disk, jsontext, times
from membrick.config.base.errors import InputError, MembrickError
from membrick.stages.identity import memory_id, short_hash, source_id

NOTE_BYTES = 64 * 1024
MOST_NOTES = 5000
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"""^[ \t]*["']?([\w-]+)["']?[ \t]*[:=]([^#\n]*)""", re.MULTILINE)
_MERGE_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_PINNED = "pinned"
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LIKENESS = 0.8  # of a misspelt key to "pinned"


@dataclass(frozen=True)
class Note:
    """A team note as read from its file. `path` is from the top of the checkout; `changed_at` is in milliseconds."""

    path: str
    text: str
    pinned: bool
    changed_at: int

    @property
    def source(self) -> str:
        """Return an id that is the same in every clone: a hash of the note's path, text and `pinned` flag.

        Editing the note changes the id, so that a session which was given the old text is given the new text too.
        """
        return source_id(team.PROVIDER, short_hash(self.path, self.text, str(self.pinned)))

    @property
    def id(self) -> str:
        """Return the memory id under which this team note is stored and searched locally."""
        return memory_id(self.source)


@dataclass
class Folder:
    """What a team's folder holds: the notes that can be used, and a line for each file that cannot."""

    notes: list[Note] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def read_folder(team_folder: str) -> Folder:
    """Read every note in a team's folder, without following any symlink. Bad files are listed, not raised."""
    found = Folder()
    folder = f"{team_folder}/{team.NOTES}"
    try:
        names = sorted(disk.names(folder)) if disk.has_folder(team_folder) else []
    except (OSError, MembrickError) as error:
        return Folder(problems=[getattr(error, "cause", str(error))])
    names = [name for name in names if not name.startswith(".") and not name.endswith(("~", disk.TEMPORARY))]
    for name in names[:MOST_NOTES]:
        path = f"{team.TEAM_FOLDER}/{team.NOTES}/{name}"
        try:
            found.notes.append(_read_note(f"{folder}/{name}", path))
        except OSError as error:
            found.problems.append(f"{path} cannot be read: {error.strerror}")
        except MembrickError as error:
            found.problems.append(f"{path} {error.cause}")
    if len(names) > MOST_NOTES:
        found.problems.append(f"{folder} has over {MOST_NOTES:,} files; those from {names[MOST_NOTES]} on are not read")
    return found


def _read_note(file: str, path: str) -> Note:
    """Read the team note at `file`, whose `path` is from the checkout's top. Raise `InputError` if it is unusable."""
    status = os.lstat(file)
    if stat.S_ISLNK(status.st_mode):
        raise InputError("is a symlink, which is not followed")
    if not stat.S_ISREG(status.st_mode):
        raise InputError("is not a plain file; notes stand directly in notes/")
    if not file.lower().endswith(".md"):
        raise InputError("does not end in .md")
    with open(disk.open_file(file, os.O_RDONLY), "rb") as opened:
        text, pinned = parse(opened.read(NOTE_BYTES + 1))
    return Note(path, text, pinned, min(max(0, status.st_mtime_ns // 1_000_000), times.now()))


def parse(data: bytes) -> tuple[str, bool]:
    """Return a note file's text and whether it is pinned.

    Raise `InputError` for a bad file, with a message meant to follow the file's name, such as "has no text".
    """
    if len(data) > NOTE_BYTES:
        raise InputError(f"is larger than {NOTE_BYTES // 1024} KiB")
    text = jsontext.decode(data).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a").strip()
    if "\0" in text or text.count("\ufffd") > data.count("\ufffd".encode()):
        raise InputError("is not UTF-8 text")
    if _MERGE_MARKER.search(text):
        raise InputError("has merge markers")
    pinned = False
    if (front := _FRONT_MATTER.match(text)) and (_FIELD.search(front[1]) or not front[1].strip()):
        pinned = _is_pinned(front[1])
        text = text[front.end() :].strip()
    elif (first := _FIELD.match(text.lstrip("-+\n \t"))) and first[1].lower() == _PINNED and _parse_boolean(first[2]):
        raise InputError("has `pinned` outside front matter; put a line of --- before it and one after it")
    if not text:
        raise InputError("has no text")
    return text, pinned


def _is_pinned(front_matter: str) -> bool:
    """Return whether a note's front matter sets `pinned`. Raise if the key seems misspelt or its value is unclear.

    Other keys, such as a title, are other tools' business.
    """
    fields = {key.lower(): value for key, value in _FIELD.findall(front_matter)}
    if _PINNED not in fields:
        for key in difflib.get_close_matches(_PINNED, fields, cutoff=_LIKENESS):
            raise InputError(f"has `{key}` in its front matter, where `pinned` may be meant")
        return False
    if (pinned := _parse_boolean(fields[_PINNED])) is None:
        raise InputError("has a `pinned` that is neither true nor false")
    return pinned


def _parse_boolean(value: str) -> bool | None:
    """Return the boolean that a value such as "yes" or "off" spells, or None if it spells neither."""
    return _TRUTHS.get(value.strip(" \t\"'").lower())


def formatted(text: str, *, pinned: bool) -> bytes:
    """Return the bytes of a note's file. Add front matter if the note is pinned or starts like front matter."""
    needs_front = pinned or text.lstrip().lower().startswith(("-" * 3, _PINNED))
    front = f"---\n{_PINNED}: {str(pinned).lower()}\n---\n\n" if needs_front else ""
    return f"{front}{text.strip()}\n".encode()
