"""Local, lasting memory for coding agents.

The names in `__all__` are the whole public Python interface; every submodule is private.
They load on first use, because each hook process imports this file.
"""

__version__ = "0.3.0"
__all__ = ["Hit", "ImportReport", "Injection", "MembrickError", "Memory", "MemoryService", "SessionSummary"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.base.errors import MembrickError
    from membrick.pipeline.service.api import MemoryService
    from membrick.pipeline.service.results import Hit, ImportReport, Injection, Memory, SessionSummary
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'membrick' has no attribute {name!r}")
        from membrick.pipeline.service import api

        return getattr(api, name)
