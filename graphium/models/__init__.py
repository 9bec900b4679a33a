"""Values that are stored or sent as JSON."""
