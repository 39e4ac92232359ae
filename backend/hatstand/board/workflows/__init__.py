"""What a workflow is, and how it is stored, imported, exported and synced."""
