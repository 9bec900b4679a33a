"""Finding the roads that a trace or a drawn line follows.

`trace` says what can be asked and `results` what is answered; neither is slow to import.
`matcher.Matcher` does the work.
"""
