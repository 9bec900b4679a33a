"""Keeping a plan's versions and their layers on disk."""
