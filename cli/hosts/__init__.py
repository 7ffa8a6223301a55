"""One folder for each host; the folders are the list. Nothing outside them knows a host's field names.

A folder has `hook.py` with its `HOST`, `install.py` with its `INSTALLER`, and, if the host keeps past sessions,
`transcripts.py` with its `TRANSCRIPTS`.
"""

from __future__ import annotations

import os

from membrick.config.base.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from membrick.cli.install.plan import Installer
    from membrick.cli.protocols.host import Host
    from membrick.cli.protocols.transcript import Transcripts

_HERE = os.path.dirname(__file__)


def names(having: str = "hook") -> list[str]:
    """Return the sorted command-line names, such as "roo-code", of the supported agent programs (hosts).

    Only hosts whose package has the module `having`, such as "install" for `install.py`, are listed.
    """
    return sorted(name.replace("_", "-") for name in os.listdir(_HERE) if os.path.isfile(f"{_HERE}/{name}/{having}.py"))


def load(name: str) -> Host:
    """Return the hook adapter (`HOST`) of the named host. Raise `InputError` if there is no such host."""
    host: Host = _import_host_module(name, "hook").HOST
    return host


def installer(name: str) -> Installer:
    """Return the `INSTALLER` of the named host. Raise `InputError` if there is no such host."""
    found: Installer = _import_host_module(name, "install").INSTALLER
    return found


def transcripts(name: str) -> Transcripts | None:
    """Return the named host's reader of past sessions (`TRANSCRIPTS`), or None if it keeps none that we can read."""
    return _import_host_module(name, "transcripts").TRANSCRIPTS if name in names("transcripts") else None


def _import_host_module(name: str, part: str) -> Any:
    """Import the module `part`, such as "hook", of the named host. Raise `InputError` for an unknown host."""
    folder = name.replace("-", "_")
    if "_" in name or not folder.isidentifier() or not os.path.isfile(f"{_HERE}/{folder}/hook.py"):
        raise InputError(f"{name[:40]!r} is not a host", f"Use one of: {', '.join(names())}.")
    return __import__(f"{__name__}.{folder}.{part}", fromlist=["*"])


def canonical_event(host: Host, spelling: str) -> str:
    """Return the host's own spelling of an event's name, matched without regard to case, hyphens and underscores.

    Raise `InputError` if Membrick takes no such event from the host.
    """

    def normalized(name: str) -> str:
        """Return an event's name in lower case, without hyphens and underscores."""
        return name.replace("-", "").replace("_", "").lower()

    for event in host.events:
        if normalized(event) == normalized(spelling):
            return event
    raise InputError(f"{spelling[:40]!r} is not an event that Membrick takes from {host.name}")


def provider_named(name: str | None) -> str | None:
    """Return the provider name, which labels a host's stored memories, for the host name that people type.

    A name that is not a known host's, or None, is returned unchanged.
    """
    return load(name).provider if name is not None and name in names() else name
