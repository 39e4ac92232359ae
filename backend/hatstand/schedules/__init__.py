"""Jobs that start a session at set times."""
