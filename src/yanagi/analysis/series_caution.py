"""The caution for a table that is really a set of series, which `forecast` serves better."""

import shlex

import numpy as np

from yanagi.analysis.problem import Problem
from yanagi.core.errors import YanagiError
from yanagi.core.number_format import number_text
from yanagi.core.translation import Message
from yanagi.data.names import match_names
from yanagi.models.base import Model
from yanagi.report.cautions import Caution


def about_series(whole: Problem, test: Problem, model: Model, time: object) -> list[str]:
    """It sets the tested model beside the seasonal copy, which likewise knows no test row's outcome."""
    outcome = whole.outcome
    frame = whole.data
    if not isinstance(time, str) or outcome.n_classes or outcome.exposure or outcome.name not in frame.columns:
        return []
    from yanagi.forecasting.recognising import as_series

    (time,) = match_names([time], frame.columns)
    found = as_series(frame, outcome.name, time, np.flatnonzero(np.isin(whole.rows, test.rows)))
    if found is None:
        return []
    tested = frame.filter(np.isin(whole.rows, test.rows))
    try:
        predictions = model.predict(tested, "original")
    except YanagiError:  # an outcome whose transform cannot be undone
        return []
    errors = np.abs(np.array([predictions, found.copies]) - tested[outcome.name].to_numpy())
    ours, copied = errors[:, ~np.isnan(errors).any(axis=0)].mean(axis=1)
    keys = [word for key in found.keys for word in ("--series", key)]
    command = shlex.join(["yanagi", "forecast", "DATA", "--target", outcome.name, "--time", time, *keys])
    reader = Message(
        "These rows are a time series, in steps of {step}. As a baseline, the seasonal copy repeats the last season "
        "before the test rows: its mean absolute error is {copied}, and this model's is {ours}.",
        step=found.step,
        copied=number_text(copied),
        ours=number_text(ours),
    )
    analyst = Message(
        "This model does not know the latest values. To say what comes next, run: {command} --horizon N",
        command=command,
    )
    return [Caution(reader=reader, analyst=analyst)]
