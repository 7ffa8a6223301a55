"""RooAGI AgentFlow."""
