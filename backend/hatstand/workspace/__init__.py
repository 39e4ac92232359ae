"""The folders that agents work in: their boundary, the sandbox, git and diffs."""
