"""Keeping what recall derives from the store in line with it."""

from membrick.config.workspace import Workspace
from membrick.pipeline.store.writer import StoreWriter


def refresh(workspace: Workspace, store: StoreWriter) -> None:
    """Also erases what was derived from captures that are gone."""
