"""`modelist study`: rerun the papers' experiments."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from modelist.cli.options import Json, Seed, StrictCommand, flag, option, with_groups
from modelist.cli.output import show, writing
from modelist.cli.paths import check_outputs
from modelist.common.errors import InputError, check_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

app = typer.Typer(
    help="Rerun the papers' experiments. Repeat a stopped command to resume it.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def _run_options(
    replicates: Annotated[int | None, option("N", "Replicates in each cell.")] = None,
    out: Annotated[str, option("DIR", "The folder for tables and figures.")] = "study",
    jobs: Annotated[int, option("N", "Processes, or -1 for all. The result is the same.")] = 1,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on this Dask cluster.")] = None,
    seed: Seed = 0,
    json: Json = False,
) -> "Job":
    counts = {} if replicates is None else {"replicates": replicates}
    options = {"seed": check_count("--seed", seed, low=0), **counts}
    return Job(Path(out), jobs, scheduler, options, json)


@dataclass(frozen=True)
class Job:
    """What every study is told: where to run and write, and the `options` of its `run`."""

    out: Path
    jobs: int
    scheduler: str | None
    options: dict[str, int]
    as_json: bool

    def do(
        self,
        study: Callable[..., dict[str, "DataFrame"]],
        figures: Callable[[dict[str, "DataFrame"]], Iterable[tuple[str, "Figure"]]],
        inputs: Iterable[str] = (),
    ) -> None:
        """Run a study, write its tables and figures, and show the first table in brief."""
        from modelist.cli.compiling import announcing_compilation
        from modelist.common.files import atomic_write
        from modelist.fitted.summary import Summary
        from modelist.studies.runner import Runner
        from modelist.studies.tables import rules_across

        if self.out.exists() and not self.out.is_dir():
            raise InputError(f"--out must be a folder, but {str(self.out)!r} is a file.")
        runner = Runner(self.out, self.jobs, self.scheduler)
        with announcing_compilation():
            tables = study(runner, **self.options)
        savers: dict[Path, Callable[[Any], object]] = {
            self.out / f"{name}.csv": partial(table.to_csv, index=False, float_format="%.6g")
            for name, table in tables.items()
        }
        for name, figure in figures(tables):
            savers[self.out / f"{name}.png"] = partial(figure.savefig, format="png", dpi=110)
        check_outputs(map(str, savers), inputs)
        for path, save in savers.items():
            with writing(path), atomic_write(path) as stream:
                save(stream)
        runner.discard_checkpoints()
        name, table = next(iter(tables.items()))
        if "fpe" in table and not self.as_json:
            name, table = "Mean of |error|^p", rules_across(table)
        notes = [f"Wrote {', '.join(path.name for path in savers)}."]
        facts = {"Folder": str(self.out)}
        show(Summary("Study", facts=facts, tables={name: table}, notes=notes), self.as_json)


@app.command(cls=StrictCommand)
@with_groups(job=_run_options)
def nested(
    job: Job,
    function: Annotated[list[str] | None, option("NAME", "Only this class. Repeatable.")] = None,
    basis: Annotated[list[str] | None, option("NAME", "Only this basis. Repeatable.")] = None,
    rule: Annotated[list[str] | None, option("NAME", "Add a rule, or all. Repeatable.")] = None,
    n: Annotated[list[int] | None, option("ROWS", "Sample size (100). Repeatable.", "--n")] = None,
    a: Annotated[list[float] | None, option("A", "Prior exponent (-1). Repeatable.", "--a")] = None,
    p: Annotated[
        list[float] | None, option("P", "Power of the loss (1). Repeatable.", "--p")
    ] = None,
    noise: Annotated[list[float] | None, option("SD", "Noise SD (1). Repeatable.")] = None,
    bags: Annotated[int, option("N", "Add the rules bagged over N bootstrap samples.")] = 0,
    variants: Annotated[bool, flag("--doppler-variants", "Add four kinds of Doppler.")] = False,
    default: Annotated[bool, flag("--default-estimator", "Add the default estimator.")] = False,
    figures: Annotated[bool, flag("--figures", "Add the figures of section 4.")] = False,
) -> None:
    """The 2013 paper's simulations: seven function classes, three bases and five rules."""
    from modelist.fitted.rules import RULES
    from modelist.studies.functions import CLASSES, DOPPLER_VARIANTS
    from modelist.studies.nested import run

    functions = [*(function or CLASSES), *(DOPPLER_VARIANTS if variants else ())]
    rules = [each for name in rule or () for each in (RULES if name == "all" else [name])]
    lists = {"functions": functions, "bases": basis, "rules": rules, "noise": noise}
    given: dict[str, Any] = {k: v for k, v in (lists | {"n": n, "a": a, "p": p}).items() if v}
    study = partial(run, bags=bags, with_default=default, details=figures, **given)
    if figures:  # matplotlib is slow to import
        from modelist.report.studies.nested import simulation_figures
    job.do(study, simulation_figures if figures else lambda tables: ())


@app.command(cls=StrictCommand)
@with_groups(job=_run_options)
def sequential(job: Job) -> None:
    """The slides' curves of error against τ, for Deep Valley and Nice Hill."""
    from modelist.report.studies.sequential import figures
    from modelist.studies.sequential import run

    job.do(run, figures)


@app.command(cls=StrictCommand)
@with_groups(job=_run_options)
def concrete(job: Job) -> None:
    """Table 9: the Concrete data, by the paper's protocol and at the defaults."""
    from modelist.report.studies.nested import real_figures
    from modelist.studies import real

    job.do(real.concrete, partial(real_figures, "concrete"))


@app.command(cls=StrictCommand)
@with_groups(job=_run_options)
def fires(
    job: Job,
    data: Annotated[str | None, typer.Argument(metavar="DATA", help="forestfires.csv")] = None,
) -> None:
    """Table 10: the Forest Fires data, by the paper's protocol and at the defaults.

    DATA is forestfires.csv, from https://archive.ics.uci.edu/dataset/162/forest+fires
    """
    from modelist.report.studies.nested import real_figures
    from modelist.studies import real

    if data is None or not Path(data).exists():
        problem = "Give the path of the data" if data is None else f"{data!r} does not exist"
        raise InputError(f"{problem}. {real.FIRES_SOURCE}")
    job.do(partial(real.fires, path=data), partial(real_figures, "fires"), [data])
