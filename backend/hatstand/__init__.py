"""Hatstand: a console for using AI agents under several identities."""
