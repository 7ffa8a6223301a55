"""Judging one name or one value: whether it announces a secret, or looks like one."""
