"""The study of error against τ."""

from pandas.testing import assert_frame_equal

from modelist.report.studies.sequential import figures
from modelist.studies import sequential
from modelist.studies.runner import Runner

CELLS = (
    sequential.Cell("deep valley", "fourier", "small"),
    sequential.Cell("deep valley", "sine", "small"),
    sequential.Cell("nice hill", "legendre", "large", 2, term_share=0.1),
)


def test_curves_reach_the_noise_only_in_the_span_and_are_repeatable(tmp_path):
    tables = sequential.run(Runner(tmp_path / "all"), replicates=2, cells=CELLS)
    learnt, curves = tables["sequential_learnt"], tables["sequential_curves"]
    assert learnt["in_span"].tolist() == [True, False, False]
    assert learnt["learnt_error"][0] < 1.3 * sequential.NOISE_SD**2 < learnt["best_error"][1]
    first = curves[: len(sequential.TAUS)]
    assert first["tau"].tolist() == list(sequential.TAUS)
    assert first["working_set"].iloc[-1] == sequential.N_ATOMS > first["working_set"].iloc[0]
    alone = sequential.run(Runner(tmp_path / "one"), replicates=2, cells=CELLS[:1])
    assert_frame_equal(alone["sequential_curves"], first)
    drawn = {name: len(figure.axes) for name, figure in figures(tables)}
    assert drawn == {"sequential_dictionaries": 2, "sequential_shares": 1}
