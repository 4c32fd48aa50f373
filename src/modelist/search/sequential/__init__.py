"""Sequential model list selection (Fokoué and Clarke), from sufficient statistics of a stream.

`step` takes a `Stream` and a batch to the next `Stream`. That holds a `Memory` of the rows, and a
working set for each threshold; `selection` updates the sets, `models` averages over each, and
`listing` turns the whole into a fitted list.
"""
