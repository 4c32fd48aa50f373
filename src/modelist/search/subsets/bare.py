"""Compilation for the chain's kernels, which pass many arrays to each other in a tight loop."""

from modelist.common.jit import _VECTORISE, Function, _compile


def bare_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, without the cost of counting references."""
    return _compile(function, fastmath=_VECTORISE, _nrt=False)
