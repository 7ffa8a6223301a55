"""From a prompt to what the agent is given: query, rank, select, render."""
