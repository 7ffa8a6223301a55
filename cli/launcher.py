"""The `membrick` script that the installer wrote."""

import os

from membrick.config.base import disk

# pip before 25.2 loads `re` only to take ".exe" off the program's name, which costs each hook 0.4 of a start-up.
_FOR_WINDOWS = (b"import re\n", b"    sys.argv[0] = re.sub(r'(-script\\.pyw|\\.exe)?$', '', sys.argv[0])\n")


def trim(path: str) -> None:
    """Make such a script what a newer pip writes. Any other is left alone, and so is one that we may not change."""
    try:
        path = os.path.realpath(path)
        status = os.stat(path)
        lines = (disk.read(path) or b"").splitlines(keepends=True) if status.st_uid == os.geteuid() else []
        kept = [line for line in lines if line not in _FOR_WINDOWS]
        if len(lines) - len(kept) == len(_FOR_WINDOWS):
            disk.publish(path, kept, mode=status.st_mode & 0o777)
    except OSError:
        pass
