"""The board: workflows, and the tasks that they pass between profiles."""
