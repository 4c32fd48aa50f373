"""Sequential model list selection (Fokoué and Clarke), from sufficient statistics of a stream."""
