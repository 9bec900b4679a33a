"""Whether, and how fast, a mode or vehicle travels an arc, passes a node or takes a turn.

`routing.profiles.Profile` applies these rules to a graph. What depends on the vehicle or the
time is kept in a `table.RuleTable`, which a search asks.
"""
