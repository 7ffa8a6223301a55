"""One module for each host. Nothing outside this folder knows a host's field names; `call.Host` is the contract."""

from __future__ import annotations

from ...config.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .call import Host

NAMES = ("roo-runtime", "roo-code", "cline", "claude", "codex", "gemini")


def load(name: str) -> Host:
    if name not in NAMES:
        raise InputError(f"{name[:40]!r} is not a host", f"Use one of: {', '.join(NAMES)}.")
    host: Host = __import__(name.replace("-", "_"), globals(), level=1, fromlist=["*"])
    return host


def event_named(host: Host, spelling: str) -> str:
    """The event as the host spells it, from that or from lower case with hyphens."""

    def plain(name: str) -> str:
        return name.replace("-", "").replace("_", "").lower()

    for event in host.EVENTS:
        if plain(event) == plain(spelling):
            return event
    raise InputError(f"{spelling[:40]!r} is not an event that Membrick takes from {host.NAME}")


def provider_named(name: str | None) -> str | None:
    """People know a host by the name that they installed, which is not always the provider's."""
    return load(name).PROVIDER if name in NAMES else name
