"""The loop that follows a central's plans."""
