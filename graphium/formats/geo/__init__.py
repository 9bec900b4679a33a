"""Graphs and users' tables as GeoParquet, GeoJSON and GeoPackage."""
