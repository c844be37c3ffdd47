import sys

from yanagi.core.progress import showing, steps


def test_a_notebook_without_widgets_shows_nothing(monkeypatch, recwarn, capsys):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with showing(), steps("Fitting", 2) as advance:
        advance(2)
    assert not recwarn and capsys.readouterr() == ("", "")
