"""Measurements, outside `make test`. Run one with `make bench NAME=... ARGS=...`."""
