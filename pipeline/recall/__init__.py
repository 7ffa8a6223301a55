"""From a prompt to what the agent is given: query, rank, gate, select, excerpt, block."""
