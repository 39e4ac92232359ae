"""Sessions, their messages and attachments, projects and search."""
