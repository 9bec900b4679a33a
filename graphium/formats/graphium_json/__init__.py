"""Graphs as Graphium JSON."""
