"""The steps by which `builder` makes a network from a graph and the rules.

`states` applies the rules to the roads, `links` finds the turns between them, `bans` reads the
turn restrictions, and `areas` looks at what is connected to what.
"""
