"""The fitted list, and all that is written once against it: rules, intervals, summaries."""
