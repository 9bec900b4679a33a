"""Traces from users' files, and what is matched to files."""
