"""The estimators that `fit` offers, and their settings."""

from typing import Annotated, Any

import modelist
from modelist.cli.options import option
from modelist.common.errors import InputError, check_choice

Text = str | None
Whole = int | None
Real = float | None
Several = list[str] | None

Settings = dict[str, tuple[str, object]]
"""For each parameter of an estimator, the option that sets it and its value."""


def method_settings(
    rule: Annotated[Text, option("RULE", "How the models are combined: bma, pwm, ...")] = None,
    effort: Annotated[Real, option("X", "auto: more than 1 trades time for accuracy.")] = None,
    basis: Annotated[
        Text, option("NAME", "All but auto: chebyshev, legendre, fourier, sine or polynomial.")
    ] = None,
    n_terms: Annotated[Whole, option("N", "nested: the length of the list.")] = None,
    prior_exponent: Annotated[Real, option("A", "nested: term u has prior variance u^A.")] = None,
    noise_sd: Annotated[Real, option("SD", "nested: the noise, where it is known.")] = None,
    evidence: Annotated[
        Text, option("NAME", "subsets: hyper_g, g, zellner_siow, bic, aic or aicc.")
    ] = None,
    g: Annotated[Real, option("G", "subsets: the g of --evidence g.", "--g")] = None,
    model_prior: Annotated[
        Text, option("NAME", "subsets: beta_binomial, uniform, dilution or tessellation.")
    ] = None,
    prior_inclusion: Annotated[
        Real, option("P", "subsets: each column's prior probability.")
    ] = None,
    search: Annotated[Text, option("NAME", "subsets: auto, enumerate or mcmc.")] = None,
    max_size: Annotated[Whole, option("N", "subsets: the size of the largest model.")] = None,
    mc_error: Annotated[Real, option("E", "subsets: the Monte Carlo error to reach.")] = None,
    always: Annotated[Several, option("COL", "subsets: in every model. Repeatable.")] = None,
    together: Annotated[Several, option("A,B", "subsets: in or out as one. Repeatable.")] = None,
    interaction: Annotated[
        Several, option("A:B", "subsets: a candidate interaction, or all. Repeatable.")
    ] = None,
    degree: Annotated[Whole, option("N", "subsets: the highest power of a column.")] = None,
    tau: Annotated[Real, option("T", "sequential: a fixed threshold, from 0 to 2.")] = None,
    batch_size: Annotated[Whole, option("N", "sequential: the rows in a batch.")] = None,
    half_life: Annotated[Real, option("ROWS", "sequential: how soon rows are forgotten.")] = None,
    sample_size: Annotated[Whole, option("N", "sequential: the rows that the model keeps.")] = None,
) -> Settings:
    given = {name: value for name, value in locals().items() if value is not None and value != []}
    if {"model_prior", "prior_inclusion"} <= given.keys():
        raise InputError("--prior-inclusion is a prior over models, so leave out --model-prior.")
    settings: Settings = {}
    for name, value in given.items():
        parameter, setting = _as_parameter(name, value)
        settings[parameter] = "--" + name.replace("_", "-"), setting
    return settings


def _as_parameter(name: str, value: Any) -> tuple[str, object]:
    if name == "prior_inclusion":
        return "model_prior", modelist.Bernoulli(value)
    if name == "together":
        return "groups", [names.split(",") for names in value]
    if name == "interaction":
        return "interactions", "all" if "all" in value else [pair.split(":") for pair in value]
    return name, value


def parameters_of(method: str, settings: Settings, family: str) -> list[str]:
    """The method's parameters. A setting that it does not have is refused, not ignored."""
    from modelist.estimators.methods import METHODS, build

    parameters = build(check_choice("--method", method, METHODS), family, {}).get_params()
    for parameter, (flag, _) in settings.items():
        if parameter not in parameters:
            raise InputError(f"{flag} does not apply to --method {method}; see `modelist fit -h`.")
    return list(parameters)
