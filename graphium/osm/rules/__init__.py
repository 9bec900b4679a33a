"""Turning tags into attributes."""
