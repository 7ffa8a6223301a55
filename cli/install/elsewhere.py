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
class Place:
    """`config` is a `--provider-config`, and `moved` has the host's variables that were set."""

    config: str
    moved: dict[str, str]

    @staticmethod
    def of(target: Target, variables: tuple[str, ...]) -> "Place":
        return Place(str(target.config or ""), {name: os.environ[name] for name in variables if os.environ.get(name)})

    @contextmanager
    def entered(self, variables: tuple[str, ...]) -> Iterator[Path | None]:
        """Sets the variables as they were at the install, and yields its `--provider-config`."""
        present = {name: os.environ.pop(name) for name in variables if name in os.environ}
        os.environ.update({name: value for name, value in self.moved.items() if name in variables})
        try:
            yield Path(self.config) if self.config else None
        finally:
            for name in variables:
                os.environ.pop(name, None)
            os.environ.update(present)


USUAL = Place("", {})


def noted(host: str, target: Target) -> list[Place]:
    path = _path(host, target)
    return [Place(**place) for place in disk.read_state(str(path)).get("places", [])] if path.is_file() else []


def note(host: str, target: Target, place: Place, *, installed: bool) -> None:
    if place == USUAL:
        return
    path = _path(host, target)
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


def _path(host: str, target: Target) -> Path:
    return platformdirs.user_config_path("membrick") / f"places/{short_hash(host, target.owner)}.json"
