"""The text that is shown."""
