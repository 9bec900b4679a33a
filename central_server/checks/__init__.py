"""Assessing a version, and admitting it to its first publication."""
