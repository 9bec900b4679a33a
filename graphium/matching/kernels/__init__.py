"""The inner loops of matching, compiled by numba. They run without the interpreter's lock."""
