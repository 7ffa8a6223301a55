"""The door for hooks. All that it imports is paid for on each of the agent's tool calls."""
