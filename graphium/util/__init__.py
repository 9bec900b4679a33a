"""Processes, atomic files, times and progress. Nothing here knows of roads."""
