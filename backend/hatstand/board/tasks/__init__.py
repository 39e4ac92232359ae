"""Tasks, and the lifecycle of their sessions from step to step."""
