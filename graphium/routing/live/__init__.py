"""What the layers `closures` and `speeds` mean for a network, at the time of a request."""
