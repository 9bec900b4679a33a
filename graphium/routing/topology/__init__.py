"""Which arc may follow which: turns, bans over several segments, and strong components."""
