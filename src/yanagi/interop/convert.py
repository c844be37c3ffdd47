"""`from_model`: another library's fitted trees as a yanagi model."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.paths import quoted
from yanagi.core.types import Indices, Label, PredictorLike, TableLike
from yanagi.core.wording import listing
from yanagi.data.column import Column
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import Factors
from yanagi.data.formula.parsing import Formula
from yanagi.data.frames.table import Table, vector_values
from yanagi.data.frames.values import Level, Values
from yanagi.data.names import unique_names
from yanagi.data.schema import Schema
from yanagi.interop.assembly import assemble
from yanagi.interop.example import Example
from yanagi.interop.reading import predicts_in_its_own_way, read_file, reader_of
from yanagi.interop.source import NotConvertible, Source
from yanagi.losses.links import LOGIT
from yanagi.models.foreign.calls import described
from yanagi.models.foreign.converted import ConvertedClassifier, ConvertedModel, ConvertedRegressor, InputRules
from yanagi.models.foreign.fitted import check_is_fitted
from yanagi.models.internals import adopt
from yanagi.parallel.threads import thread_count
from yanagi.tasks.classification.task import Classification
from yanagi.tasks.regression.task import Regression

_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


@documented()
def from_model(
    model_or_path: PredictorLike | str | os.PathLike[str],
    data: TableLike | None = None,
    *,
    target: str | None = None,
    classes: Sequence[Label] | None = None,
    n_jobs: int | None = None,
) -> ConvertedModel:
    """Turn another library's fitted trees into a yanagi model that predicts the same.

    The result predicts, saves and is explained as our own trees are, and no longer needs the other library. It cannot
    be fitted again. A model whose predictions cannot be matched is refused, with the reason.

    Parameters
    ----------
    model_or_path : model, str or Path
        A fitted tree, forest or boosted model of XGBoost, LightGBM, CatBoost or scikit-learn, or a file that the
        `save_model` of one of the first three wrote. A pickle is never opened.
    data : table, optional
        Some rows that the model can predict. They name the columns of a model that was fitted to an array, and the
        levels where the library has not kept them.
    target : str, optional
        The outcome's name, by which scores find it in a table. By default it is `y`.
    classes : list, optional
        The labels of the model's classes 0, 1 and so on. By default they are the model's own. If it has only numbers,
        and the `target` in `data` has other labels, those are taken in sorted order, with a warning.
    n_jobs : int, optional
        The threads for predictions and explanations. By default all cores are used.

    Returns
    -------
    Model
        A fitted regressor or classifier.

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestRegressor
    >>> import yanagi as yg
    >>> diamonds = yg.datasets.diamonds()[::100]
    >>> X = diamonds.select("carat", "depth")
    >>> forest = RandomForestRegressor(10).fit(X, diamonds["price"])
    >>> model = yg.from_model(forest, target="price")
    >>> bool(abs(model.predict(diamonds) - forest.predict(X)).max() < 1e-9)
    True
    """
    if not (target is None or isinstance(target, str)):
        raise YanagiError(f"target is the outcome's name; got {described(target)}.")
    thread_count(n_jobs)  # refuses a bad one now
    example = None
    truth = None
    if data is not None:
        table = Table.of(data)
        example = Example(table, [target] if target else [])
        truth = table.values(target) if target and table.has([target]) else None
    return convert(model_or_path, example, target=target, truth=truth, classes=classes).set_params(n_jobs=n_jobs)


def convert(
    given: Any,
    example: Example | None,
    *,
    target: str | None = None,
    truth: Values | None = None,
    classes: Sequence[Label] | None = None,
) -> ConvertedModel:
    """`from_model`, for a caller that holds the outcome's values apart from the table."""

    def built(source: Source) -> ConvertedModel:
        return _model(source, example, target, _labels(source, truth, classes, target or "y"))

    if isinstance(given, str | os.PathLike):
        try:
            return built(read_file(given, example))
        except YanagiError:
            raise
        except OSError as problem:
            raise YanagiError(f"Cannot read {quoted(given)}: {problem.strerror}.") from problem
        except _DAMAGE as problem:
            raise YanagiError(f"{quoted(given)} is damaged. Copy it again, or save the model again.") from problem
    reader = reader_of(given)
    if reader is None:
        raise NotConvertible(
            f"it is {described(given)}, and not a tree, forest or boosted model of XGBoost, LightGBM, CatBoost or "
            "scikit-learn",
            "Of a pipeline or a search, pass the model inside.",
        )
    if predicts_in_its_own_way(given):
        raise NotConvertible(f"its class, {type(given).__name__}, has a way to predict of its own")
    check_is_fitted(given)
    return built(reader(given, example))


def _labels(source: Source, truth: Values | None, classes: Sequence[Label] | None, name: str) -> list[Level]:
    """The class of each output."""
    if classes is not None:
        if not source.n_classes:
            raise YanagiError("classes is for a classifier, but this model predicts a number. Leave it out.")
        given = vector_values(classes, "classes").as_levels()
        if not len(given.array) == len(set(given.array.tolist()) - {-1}) == source.n_classes:
            raise YanagiError(f"classes must be {source.n_classes} different labels; got {listing(classes)}.")
        return [given.levels[code] for code in given.array]
    codes: list[Level] = list(range(source.n_classes))
    if source.classes is not None or truth is None or not codes:
        return source.classes or codes
    truth = truth.as_levels()
    present = sorted(truth.levels[code] for code in np.unique(truth.array[truth.array >= 0]))
    if all(label in codes for label in present):
        return [False, True] if len(codes) == 2 and present and isinstance(present[0], bool) else codes
    if len(present) != len(codes):
        raise YanagiError(
            f"The model's classes are numbered 0 to {len(codes) - 1}, but {name!r} has {listing(present)}. Give the "
            "label of each, in order, with classes= or --classes."
        )
    warn(Notice("classes_assumed", column=name, levels=Examples.of(present)))
    return present


def _model(source: Source, example: Example | None, target: str | None, labels: list[Level]) -> ConvertedModel:
    schema, codes = _schema(source, example)
    if target in schema.names:
        raise YanagiError(f"The target {target!r} is one of the model's predictors. Name the outcome's column.")
    expression = Expression.column(target or unique_names(["y"], schema.names)[0])
    model: ConvertedModel
    if labels:
        ordered = tuple(sorted(labels))
        source = _with_outputs_at(source, np.array([ordered.index(label) for label in labels]))
        positive = ordered.index(labels[-1]) if len(labels) == 2 else len(labels) - 1
        outcome = Outcome(expression=expression, task_type=Classification, classes=ordered, positive=positive)
        model = ConvertedClassifier(library=source.library)
    else:
        outcome = Outcome(expression=expression, task_type=Regression)
        model = ConvertedRegressor(library=source.library)
    if not outcome.task.is_valid():
        raise NotConvertible(f"its classes, {listing(labels)}, are not all text or all numbers", "Pass classes=.")
    if not outcome.task.takes_scores(source.link, len(source.baseline)):
        raise NotConvertible("its outputs do not match its classes")
    formula = Formula(None, tuple((Expression.column(name),) for name in schema.names))
    factors = Factors(formula=formula, inputs=schema, features=schema, widths=(1,) * len(schema), learned={})
    adopt(model, factors, outcome, 0)
    model.ensemble_ = assemble(source, codes)
    model.input_rules_ = InputRules(
        coded=sorted(source.codes),
        new_level_columns=sorted(source.new_level_columns),
        missing_ranges=source.missing_ranges,
        takes_missing_values=source.takes_missing_values,
    )
    return model


def _with_outputs_at(source: Source, places: Indices) -> Source:
    """Our classes are sorted, which the source's need not be."""
    trees = source.trees
    if (np.diff(places) > 0).all():
        return source
    if source.link == LOGIT:
        return replace(source, trees=replace(trees, value=-trees.value), baseline=-source.baseline)
    order = np.argsort(places)
    if trees.value.shape[1] == 1:
        trees = replace(trees, outputs=places[trees.outputs])
    else:
        trees = replace(trees, value=trees.value[:, order])
    return replace(source, trees=trees, baseline=source.baseline[order])


def _schema(source: Source, example: Example | None) -> tuple[Schema, dict[int, Indices]]:
    """The model's columns and, for each category, the source's code of each level."""
    names = source.names
    shown: list[Values | None] = [None] * source.n_features
    if example is not None:
        shown = list(example.columns(source.names, source.n_features))
        names = example.predictors(source.names, source.n_features) if example.table.named else names
    columns = []
    codes = {}
    for j, values in enumerate(shown):
        name = names[j] if names else f"x{j}"
        if j in source.codes:
            codes[j] = np.union1d(source.codes[j], _codes_in(values))
            levels = tuple(codes[j].tolist())
        elif j in source.levels:
            levels = source.levels[j]
            codes[j] = np.arange(len(levels))
        else:
            # No library keeps the range of a column, so none of its values is far from those of training.
            is_boolean = values is not None and values.kind == "boolean"
            whole = values is not None and values.kind == "number" and values.whole
            kind: Any = "boolean" if is_boolean else "number"
            columns.append(Column(name=name, kind=kind, whole=whole, low=-np.inf, high=np.inf, has_missing=True))
            continue
        kind = "ordered" if j in source.ordered else "category"
        columns.append(Column(name=name, kind=kind, levels=levels, low=0.0, high=len(levels) - 1.0, has_missing=True))
    return Schema(tuple(columns), None if names else source.n_features), codes


def _codes_in(values: Values | None) -> Indices:
    """The whole numbers from 0 on. Explanations can name a code only if it is a level."""
    if values is None or values.kind != "number":
        return np.empty(0, np.intp)
    distinct = np.unique(values.array)
    return distinct[(distinct >= 0) & (distinct < 2**31) & (np.floor(distinct) == distinct)].astype(np.intp)
