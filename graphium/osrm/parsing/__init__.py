"""Reading OSRM's requests from the text of a URL."""
