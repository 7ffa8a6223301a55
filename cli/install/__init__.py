"""Registering with a host: editing its files so that all else in them stays as it was, byte for byte."""
