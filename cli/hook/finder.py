"""Finds Membrick's own modules by their file names, which takes a twentieth off a hook's time.

Python's own search asks three finders for each module, and lists each package's folder. A hook loads some sixty.
"""

import os
import sys
from io import FileIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec, SourceFileLoader
else:  # the same classes, without the cost of importing importlib
    ModuleSpec = type(__spec__)
    SourceFileLoader = type(__spec__.loader)


class _Loader(SourceFileLoader):
    """Python's own loader, except that it reads a file with fewer system calls."""

    def get_data(self, path: str) -> bytes:
        """Return a file's bytes."""
        with FileIO(path) as file:
            return file.readall()


class _Finder:
    """An import finder that locates Membrick's own modules by file name, without listing any folder."""

    def find_spec(self, name: str, path: "Sequence[str] | None", target: object = None) -> "ModuleSpec | None":
        """Return the import spec of a `membrick.*` module. None leaves the module to Python's own search."""
        if not path or not name.startswith("membrick."):
            return None
        stem = f"{path[0]}/{name.rpartition('.')[2]}"
        for file, folders in ((f"{stem}.py", None), (f"{stem}/__init__.py", [stem])):
            if os.access(file, os.F_OK):
                spec = ModuleSpec(name, _Loader(name, file), origin=file)
                spec.has_location = True
                spec.cached = ""  # or the bytecode's path is worked out twice, once only for `__cached__`
                spec.submodule_search_locations = folders
                return spec
        return None


def install() -> None:
    """Put `_Finder`, which locates `membrick.*` modules faster than Python does, first in `sys.meta_path`."""
    sys.meta_path.insert(0, _Finder())
