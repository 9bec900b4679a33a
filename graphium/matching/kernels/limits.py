"""What no explanation of a trace exceeds."""

TOP_SPEED = 70.0
"""In metres per second."""
LONGEST_JUMP = 10_000.0
"""Fixes that are more metres apart are never joined."""
MOST_OUTLIERS = 3
"""More of them in a row end a matching."""
MOST_CANDIDATES = 40
"""Of one fix."""
