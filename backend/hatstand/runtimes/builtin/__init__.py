"""The built-in agent. Only `runtime` and what it imports load with the server."""
