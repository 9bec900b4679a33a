"""Distances, polylines, areas and the spatial index."""
