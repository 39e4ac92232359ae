"""The agents that answer: one protocol, the built-in agent and ACP."""
