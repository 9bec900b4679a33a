"""The steps of a route, for OSRM's API and for Graphium's own.

`roads` and `junctions` read what a leg passes, `manoeuvres` and `legs` choose what to tell,
`steps` puts it in OSRM's form, and `directions` adds sentences in English.
"""
