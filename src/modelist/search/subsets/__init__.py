"""Average over subsets of candidates: all of them, a sample of them, or a given list.

`search` runs the steps. `candidates`, `layout` and `problem` state the problem in arrays; `exact`
or `mcmc` explores it with one of the `fitters`; `kept` settles the models to keep; and `listing`
and `findings` turn those into the fitted list and its tables.
"""
