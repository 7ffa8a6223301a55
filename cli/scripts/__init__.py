"""Workspace hook scripts: `.roo/hooks/<Event>` and `.roo/hooks/<Event>.d/*`, run for any host."""
