"""CQL2 filters on segments, and the selections that define views."""
