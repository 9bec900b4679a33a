"""Finding the roads of records that name no segment: by points, lines, ways and nodes."""
