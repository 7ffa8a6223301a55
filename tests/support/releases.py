"""The workspaces that releases left, one for each stored format."""

import tarfile

from support.hosts import FIXTURES


def unpack(project, number=1):
    """Unpack the workspace of stored format `number` into the project, and return the project.

    The files' modes are left out, so the store is not trusted until `enable`.
    """
    with tarfile.open(FIXTURES / f"format-{number}/workspace.tar.gz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            path = project.root / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return project
