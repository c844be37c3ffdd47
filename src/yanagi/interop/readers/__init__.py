"""A reader for each library. It gives a `Source`, or refuses by name what our trees cannot match."""
