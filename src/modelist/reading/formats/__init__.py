"""Open each format as a `Grid` of cells, as they were written."""
