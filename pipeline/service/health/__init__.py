"""Telling whether all is well, and mending what is not."""
