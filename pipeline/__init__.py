"""From an event to the store, and from a prompt to what the agent is given."""
