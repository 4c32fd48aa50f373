"""modelist compare"""

from typing import TYPE_CHECKING, Annotated

from modelist.cli.options import (
    Data,
    Drop,
    Factor,
    Jobs,
    Json,
    Level,
    Seed,
    Target,
    option,
    reading_options,
    with_groups,
)
from modelist.cli.output import show
from modelist.cli.paths import check_outputs
from modelist.cli.rows import RowOptions
from modelist.common.errors import check_choice

if TYPE_CHECKING:
    from modelist.reading.options import ReadOptions


@with_groups(rows=RowOptions, reading=reading_options)
def compare(
    data: Data,
    target: Target,
    method: Annotated[
        list[str] | None, option("NAME", "Only auto, nested, subsets or sequential. Repeatable.")
    ] = None,
    rule: Annotated[list[str] | None, option("RULE", "Only this rule. Repeatable.")] = None,
    level: Level = 0.9,
    drop: Drop = None,
    factor: Factor = None,
    as_json: Json = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
    *,
    rows: RowOptions,
    reading: "ReadOptions",
) -> None:
    """Cross-validate the methods and their rules.

    The mean and a linear model are judged beside them, on the same folds.
    """
    import modelist
    from modelist.cli.compiling import announcing_compilation
    from modelist.cli.training import read_examples, tell_notes
    from modelist.estimators.methods import METHODS

    for name in method or ():
        check_choice("--method", name, METHODS)
    check_outputs([], [data])
    # One method that cannot classify keeps 0 and 1 as numbers for all.
    classify = all(METHODS[name][1] for name in method or ())
    examples = read_examples(data, target, reading, drop, factor, rows, classify, grouped=True)
    with announcing_compilation():
        comparison = modelist.compare(
            examples.X,
            examples.y,
            method or None,
            sample_weight=examples.weights,
            weighting=rows.weighting,
            family=examples.family,
            level=level,
            rules=rule or None,
            random_state=seed,
            n_jobs=jobs,
            **examples.roles,
            **examples.folding,
        )
    tell_notes(examples)
    show(comparison, as_json)
