import pytest

from tests.kinds import MAKERS
from tests.storage.make_fixtures import CURRENT
from yanagi import load


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", MAKERS)
def test_a_notebook_shows_a_fitted_models_summary(kind):
    assert "nobs" not in MAKERS[kind]()._repr_mimebundle_()["text/html"]
    shown = load(CURRENT / f"{kind}.yanagi")._repr_mimebundle_()["text/html"]
    assert "<th>nobs</th>" in shown and "sk-estimator" in shown and "[</b>]" not in shown
