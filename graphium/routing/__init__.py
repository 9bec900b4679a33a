"""Shortest and fastest routes on a road graph.

`request` says what can be asked and `replies` what is answered; neither is slow to import.
`router.Router` finds the routes.
"""
