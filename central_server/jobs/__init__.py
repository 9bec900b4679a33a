"""Running long work that a request has started, and receiving its upload."""
