"""The git side of a task: its worktree, merge and cleanup."""
