"""`yanagi inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from yanagi.cli.model_files import is_own_model
from yanagi.core.errors import YanagiError
from yanagi.core.paths import quoted
from yanagi.core.terminal import aligned
from yanagi.core.wording import listing
from yanagi.interop.recognising import is_surely_of_a_library
from yanagi.io.reading import read_with_record
from yanagi.storage.archive import model_file

if TYPE_CHECKING:
    from yanagi.models.base import Model


def inspect_file(file: str, reading: dict[str, Any]) -> None:
    """Print how a table was read, or what a model is."""
    if is_surely_of_a_library(Path(file)):
        raise YanagiError(f"{quoted(file)} is another library's model, which only predict, export and explain take.")
    if not is_own_model(Path(file)):
        print(_table_text(file, reading), flush=True)
        return
    given = [f"--{name.replace('_', '-')}" for name, value in reading.items() if value not in ((), [], {})]
    if given:
        raise YanagiError(f"{listing(given)} is for reading a table, but {quoted(file)} is a model. Leave it out.")
    print(_model_text(Path(file)), flush=True)


def _table_text(file: str, reading: dict[str, Any]) -> str:
    record = read_with_record(file, **reading)[1]
    columns = [
        [name, kind, f"{n_missing:,}", f"{distinct:,}", example, how]
        for name, kind, how, n_missing, distinct, example in record.columns.rows()
    ]
    headers = ["column", "kind", "missing", "distinct", "example", "read as"]
    return f"{aligned([], list(record.facts.items()))}\n\n{aligned(headers, columns, (2, 3))}"


def _model_text(path: Path) -> str:
    from yanagi.cli.saved import checked_model, is_forecaster
    from yanagi.loading import load
    from yanagi.report.model_wording import model_name
    from yanagi.report.wording import values_text

    saved: Any = load(model_file(path))
    if is_forecaster(saved):
        from yanagi.forecasting.wording import model_facts

        return aligned([], list(model_facts(saved).items()))
    model = checked_model(saved, path)
    facts = {
        "model": model_name(model),
        "settings": " ".join(repr(model).split()),
        "outcome": model.outcome_.label,
        "task": model.outcome_.task.description,
        "rows": f"{model.n_rows_:,}" if model.n_rows_ else "unknown",
        **_history(model),
    }
    columns = [
        [column.name, column.kind, "yes" if column.has_missing else "", values_text(column)] for column in model.schema_
    ]
    return (
        f"{aligned([], list(facts.items()))}\n\n{aligned(['column', 'kind', 'missing', 'values in training'], columns)}"
    )


def _history(model: "Model") -> dict[str, str]:
    """The call that made the model and its test scores, or what it lacks."""
    from yanagi.metrics.labels import metric_label
    from yanagi.models.internals import provenance_of, threshold_of
    from yanagi.report.wording import score

    threshold = threshold_of(model)
    facts = {} if threshold is None else {"threshold": f"{threshold:g}"}
    provenance = provenance_of(model)
    if model.factors_.summary is None:
        return facts | {
            "lacks": "its call, test scores and column summary, as in format 1; fit it again for check and --like"
        }
    if provenance is None or provenance.test is None:
        return facts | {"lacks": "its call and its test scores, which only a model from analyze or yanagi fit keeps"}
    test = provenance.test
    scores = {
        f"test {metric_label(name)}": f"{score(name, value)} (baseline {score(name, test.baseline.get(name))})"
        for name, value in test.scores.items()
    }
    return facts | {"made by": provenance.call, "test rows": f"{test.n_rows:,}", **scores}
