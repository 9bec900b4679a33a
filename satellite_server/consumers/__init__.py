"""Other systems that follow a subscription's versions: folders, hooks and PostGIS."""
