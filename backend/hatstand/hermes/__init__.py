"""Imports a Hermes home: profiles, history and jobs."""
