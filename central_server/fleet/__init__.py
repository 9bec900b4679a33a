"""The members of a graph's groups, and their syncs."""
