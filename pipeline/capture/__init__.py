"""From an event to a file in the inbox, without its credentials."""
