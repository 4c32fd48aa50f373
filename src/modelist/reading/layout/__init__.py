"""Tell a table from what people put round it, by the shape of its longest run of rows."""
