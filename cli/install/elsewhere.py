"""Installs that went to an unusual place, noted so that `uninstall --all` finds them from any shell."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs

from membrick.cli.install.plan import Target, remove_empty_folders
from membrick.config.base import disk
from membrick.stages.identity import short_hash


@dataclass(frozen=True)
class InstallLocation:
    """What chose the files that an install for a host went to: an option and some environment variables.

    `config` is the `--provider-config` path or "", and `moved` has the host's variables that were set.
    """

    config: str
    moved: dict[str, str]

    @staticmethod
    def of(target: Target, variables: tuple[str, ...]) -> "InstallLocation":
        """Return where this install keeps the agent's settings, so that an uninstall can find them again.

        That is `target`'s `--provider-config` path, and the values of those environment `variables` that are set.
        """
        moved = {name: os.environ[name] for name in variables if os.environ.get(name)}
        return InstallLocation(str(target.config or ""), moved)

    @contextmanager
    def entered(self, variables: tuple[str, ...]) -> Iterator[Path | None]:
        """Set the host's environment `variables` as they were at the install, for the length of a `with` block.

        It yields the install's `--provider-config` path, or None if it had none.
        """
        present = {name: os.environ.pop(name) for name in variables if name in os.environ}
        os.environ.update({name: value for name, value in self.moved.items() if name in variables})
        try:
            yield Path(self.config) if self.config else None
        finally:
            for name in variables:
                os.environ.pop(name, None)
            os.environ.update(present)


USUAL = InstallLocation("", {})


def noted(host: str, target: Target) -> list[InstallLocation]:
    """Return the non-default settings locations at which Membrick was installed for the coding agent `host`.

    Only the installs of `target`, which is one project or the user, are listed.
    """
    path = _record_path(host, target)
    if not path.is_file():
        return []
    return [InstallLocation(**place) for place in disk.read_state(str(path)).get("places", [])]


def record(host: str, target: Target, place: InstallLocation, *, installed: bool) -> None:
    """Add `place` to the saved list of settings locations where the agent `host` has Membrick installed.

    With `installed=False`, remove it from the list. The default location is never listed.
    """
    if place == USUAL:
        return
    path = _record_path(host, target)
    places = [other for other in noted(host, target) if other != place]
    if installed:
        places.append(place)
    with suppress(OSError):  # without the note, the place has to be named again to uninstall
        if places:
            path.parent.mkdir(parents=True, exist_ok=True)
            disk.write_state(str(path), {"places": [asdict(each) for each in places]})
        else:
            path.unlink()
            remove_empty_folders(path.parent, target)


def _record_path(host: str, target: Target) -> Path:
    """Return the path of the file listing where, besides the default, `target` has installed Membrick in `host`."""
    return platformdirs.user_config_path("membrick") / f"places/{short_hash(host, target.owner)}.json"
