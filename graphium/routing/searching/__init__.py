"""The steps by which `routing.router` answers a request.

`contexts` gathers what holds for the request, `snapping` and `stops` put its points on roads, and
`search` runs the kernels. `itineraries`, `tables` and `reaches` each find one kind of result.
"""
