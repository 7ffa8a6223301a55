"""Local, lasting memory for coding agents.

The names in `__all__` are the whole public Python interface; every submodule is private.
They load on first use, because each hook process imports this file.
"""

__version__ = "0.1.0"
__all__ = ["Hit", "ImportReport", "MembrickError", "Memory", "MemoryService"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .config.errors import MembrickError
    from .pipeline.results import Hit, ImportReport, Memory
    from .pipeline.service import MemoryService
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'membrick' has no attribute {name!r}")
        from .pipeline import service

        return getattr(service, name)
