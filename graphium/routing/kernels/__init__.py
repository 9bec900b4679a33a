"""The inner loops of routing, compiled by numba.

They run without the interpreter's lock, and their work grows with the states that they visit,
not with the graph. A kernel that meets a rule which has not been evaluated returns its number,
and is called again once it has been.
"""
