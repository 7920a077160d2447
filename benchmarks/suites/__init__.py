"""Each module has `rows()`, and may have `report()` for figures that have no peer. Its first line is its title."""
