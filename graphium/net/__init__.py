"""HTTP errors and downloads, for every caller."""
