import sys

from modelist.common import progress


def test_a_label_is_not_markup(capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("dose [/kg]", 2) as advance:
        advance(1)
    assert "dose [/kg]" in capsys.readouterr().err
