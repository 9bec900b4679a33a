"""The areas that can be reached in some minutes: `polygons` draws them on one of the `grids`."""
