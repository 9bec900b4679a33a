"""Reading OSM files into one snapshot of the map."""
