"""Graphs as GeoParquet, GeoJSON and GeoPackage."""
