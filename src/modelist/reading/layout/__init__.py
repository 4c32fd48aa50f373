"""Tell a table from what people put above and below it."""
