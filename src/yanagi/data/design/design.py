"""From a formula's features to a model matrix. Linear models and Gaussian processes share it."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.model_matrix import Matrix
from yanagi.arrays.rounding import is_constant
from yanagi.arrays.sparse import SparseColumns, one_column
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_COLUMNS, check_limit
from yanagi.core.types import Floats, Indices
from yanagi.core.wording import counted
from yanagi.data.design.coding import Levels, Numbers, PlainNumbers
from yanagi.data.design.sparse import cells_where, sparse_model_matrix
from yanagi.data.design.tallies import column_means, feature_means, level_weights
from yanagi.data.design.terms import Term, lay_out
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Training
from yanagi.data.formula.every_column import EveryColumn
from yanagi.data.formula.factors import Factors
from yanagi.data.names import unique_names

INTERCEPT = "Intercept"
_ROWS_FOR_KNOTS = 50_000
_FAR_FROM_ROUNDING = 1e-5  # of a column's size, in any precision; it spares most columns a closer look
_LARGEST = 1e130  # sums of squares must stay finite


def rows_with_missing(factors: Factors, features: Columns, row_number: Callable[[int], int]) -> Indices:
    """The rows in which some feature is missing. An infinite value is refused, by column and row."""
    if isinstance(features, SparseColumns):
        rows = np.unique(cells_where(features, ~np.isfinite(features.matrix.data))[0])
        suspects = cells_where(features, np.isinf(features.matrix.data))[1] if len(rows) else rows
    elif features.wide_matrix is not None and np.isfinite(features.wide_matrix).all():
        return np.arange(0)
    else:
        sums = Matrix.of(features).times(np.zeros((features.n_columns, 1)))[0]
        rows = np.flatnonzero(np.isnan(sums))
        suspects = np.arange(features.n_columns if len(rows) else 0)
    for j in np.sort(suspects).tolist():
        infinite = rows[np.isinf(one_column(features, j)[rows])]
        if len(infinite):
            raise YanagiError(
                f"Column {factors.features[j].name!r} is infinite in {counted(len(infinite), 'row')}, first in row "
                f"{row_number(infinite[0]):,}. This model needs finite numbers: correct or clear them."
            )
    return rows


def incomplete_rows(factors: Factors, training: Training) -> Indices:
    """`rows_with_missing` for training rows, which must also be small enough to square."""
    for j in np.flatnonzero(np.abs(factors.features.ends).max(axis=0) > _LARGEST).tolist():
        large = np.abs(one_column(training.features, j)) > _LARGEST
        if large.any():
            row = training.row_number(int(large.argmax()))
            name = factors.features[j].name
            raise YanagiError(f"Column {name!r} is too large for this model in row {row:,}. Rescale it.")
    return rows_with_missing(factors, training.features, training.row_number)


def _checked_means(factors: Factors, rows: PartitionedTraining) -> list[float]:
    """`feature_means`, of rows that have no infinite or huge value. Dense ones are searched only if they show one."""
    means = None if isinstance(rows.header.features, SparseColumns) else feature_means(rows)
    if means is None or not math.isfinite(sum(means)) or np.abs(factors.features.ends).max(initial=0) > _LARGEST:
        rows.parts.map(lambda part: len(incomplete_rows(factors, part))).gather()
    return feature_means(rows) if means is None else means


def without_rounding(factors: Factors, training: Training) -> Training:
    """The same rows, in which each feature that is constant but for rounding is exactly constant."""
    features = training.features
    if isinstance(features, SparseColumns):  # its solver sees for itself that such a column has no spread
        return training
    flattened = {}
    lows, highs = factors.features.ends
    for j in np.flatnonzero((lows < highs) & (highs / 2 - lows / 2 < _FAR_FROM_ROUNDING / 2 * np.abs(lows))).tolist():
        values = features.column(j)
        if is_constant(lows[j], highs[j], values.dtype):
            flattened[j] = np.where(np.isfinite(values), float(lows[j]), values)
    return replace(training, features=features.replace(flattened)) if flattened else training


@dataclass(frozen=True, kw_only=True)
class Design:
    """The columns of a model matrix, without the intercept, and all that was learned to make them."""

    factors: Factors
    codings: Sequence[Numbers | Levels]
    """One for each of the formula's factors."""
    contrasts: bool
    """Whether factors have reference levels, as in R. Otherwise every level has a dummy."""
    imputes: bool
    intercept: bool

    @classmethod
    def learn(
        cls,
        factors: Factors,
        training: Training | PartitionedTraining,
        *,
        imputes: bool = True,
        contrasts: bool = False,
        intercept: bool = True,
        splines: bool = False,
        most_levels: int = 1000,
    ) -> "Design":
        """With `imputes`, every later row is served. Without it, the training rows must be complete.

        A missing number becomes the mean, and an indicator joins the columns if some were missing in training. Among
        levels, missing is one more level, those past the `most_levels` commonest are lumped, and an unseen one is
        the average level. With `splines`, each numeric column that is in no interaction is followed by its B-splines.
        """
        rows = PartitionedTraining.of(training)
        means = None
        if imputes:
            means = _checked_means(factors, rows)
        design = partial(
            cls,
            factors=factors,
            contrasts=contrasts,
            imputes=imputes,
            intercept=intercept and factors.formula.intercept,
        )
        if factors.plain and not splines and factors.features.all_numbers:
            return design(codings=PlainNumbers(factors.features.columns, means)).checked()
        columns = {span[0]: factors.features[span[0]] for span in factors.spans.values()}
        totals = level_weights(rows, {j: len(column.levels) for j, column in columns.items() if column.has_levels})
        curved = _with_splines(factors, rows, imputes) if splines else {}
        codings: list[Numbers | Levels] = []
        for span in factors.spans.values():
            j = span[0]
            if j in totals:
                codings.append(Levels.learn(j, columns[j], totals[j], most_levels if imputes else None))
            elif columns[j].kind == "boolean" and not imputes:
                codings.append(Levels(feature=j, column=columns[j], codes=(0, 1)))
            elif j in curved:
                codings.append(curved[j])
            else:
                described = [factors.features[k] for k in span]
                codings.append(Numbers.of(span, described, means and means[span.start : span.stop], ()))
        return design(codings=tuple(codings)).checked()

    def checked(self) -> "Design":
        """Refuse one that is too wide."""
        remedy = "Leave out columns with many levels, or their interactions."
        made = sum(math.prod(term.shape) for term in self._built_terms if term.levelled or len(term.parts) > 1)
        check_limit(min(made, 10**18), MOST_COLUMNS, "columns in the model matrix", remedy)
        return self

    @cached_property
    def terms(self) -> list[Term]:
        return lay_out(self.factors.formula, self.codings, self.contrasts, self.intercept)

    @property
    def _spelled_codings(self) -> Sequence[Numbers | Levels]:
        return () if isinstance(self.codings, PlainNumbers) else self.codings

    @cached_property
    def levels(self) -> list[Levels]:
        """The codings of the factors that have levels."""
        return [coding for coding in self._spelled_codings if isinstance(coding, Levels)]

    @cached_property
    def _is_plain(self) -> bool:
        """Whether each feature is one column. Thousands of those are quicker to serve without their `terms`."""
        plain = all(isinstance(coding, Numbers) and not coding.knots for coding in self._spelled_codings)
        formula = self.factors.formula
        return plain and (isinstance(formula, EveryColumn) or all(len(term) == 1 for term in formula.terms))

    @property
    def takes_sparse(self) -> bool:
        """Whether `sparse_model_matrix` serves: the columns are the features, and then any indicators."""
        return self._is_plain

    @cached_property
    def plain_means(self) -> Floats:
        """What stands for each feature's missing values, in a design that imputes and `takes_sparse`."""
        if isinstance(self.codings, PlainNumbers):
            return np.array(self.codings.means)
        return np.array([mean for coding in self.codings if isinstance(coding, Numbers) for mean in coding.means or ()])

    @property
    def _built_terms(self) -> list[Term]:
        return [] if self._is_plain else self.terms

    @property
    def has_empty_terms(self) -> bool:
        """Whether some term has no column, as a factor of one level has none beside an intercept."""
        return not all(term.span for term in self._built_terms)

    @cached_property
    def indicated(self) -> list[int]:
        """The features whose missing values have an indicator. These columns come last."""
        if not (self.imputes and self.factors.features.has_missing.any()):
            return []
        if isinstance(self.codings, PlainNumbers):
            return list(np.flatnonzero(self.factors.features.has_missing).tolist())
        firsts = [coding.features[0] for coding in self.codings if isinstance(coding, Numbers)]
        return [j for j in firsts if self.factors.features[j].has_missing]

    @cached_property
    def width(self) -> int:
        return (len(self.factors.features) if self._is_plain else self.terms[-1].span.stop) + len(self.indicated)

    @cached_property
    def names(self) -> list[str]:
        """Each column's name, such as `clarity[SI2]`."""
        names = self.factors.features.names if self._is_plain else [name for term in self.terms for name in term.names]
        labels = {span.start: factor.label for factor, span in self.factors.spans.items()} if self.indicated else {}
        return unique_names([*names, *(f"{labels[j]}[(missing)]" for j in self.indicated)], [INTERCEPT])

    @cached_property
    def sources(self) -> Indices:
        """For each column, the position of its term in the formula. An indicator has its factor's first term."""
        first_terms: dict[int, int] = {}
        for index, term in enumerate(self.terms):
            for part in term.parts:
                if isinstance(part, Numbers):
                    first_terms.setdefault(part.features[0], index)
        sources = [index for index, term in enumerate(self.terms) for _ in term.span]
        return np.array(sources + [first_terms[j] for j in self.indicated], np.intp)

    @cached_property
    def reported(self) -> Indices:
        """The columns that `coef_` has a slope for: all but the indicators of missing values.

        Where each predictor gives just one, they are in the predictors' order, by which scikit-learn pairs them.
        """
        factors = self.factors
        columns = np.arange(self.width - len(self.indicated))
        if (factors.plain and self._is_plain) or len(columns) != len(factors.inputs):
            return columns
        terms = [factors.formula.terms[source] for source in self.sources[columns]]
        read = [{name for factor in term for name in factor.columns} for term in terms]
        if any(len(names) > 1 for names in read) or len(set().union(*read)) < len(columns):
            return columns
        return np.argsort([factors.inputs.index(names.pop()) for names in read])

    @cached_property
    def is_dummy(self) -> NDArray[np.bool_]:
        """Marks dummies, booleans and indicators."""

        def is_flag(part: Numbers | Levels) -> bool:
            return isinstance(part, Levels) or self.factors.features[part.features[0]].kind == "boolean"

        flags = [all(map(is_flag, term.parts)) for term in self.terms for _ in term.span]
        return np.array(flags + [True] * len(self.indicated), np.bool_)

    @cached_property
    def _dense_places(self) -> Indices:
        is_dense = np.ones(self.width, np.bool_)
        for term in self._built_terms:
            is_dense[term.span.start : term.span.stop] = not term.levelled
        return np.flatnonzero(is_dense)

    def _dense(self, features: Columns, may_have_missing: bool) -> Columns:
        if self._is_plain and not self.indicated and not (may_have_missing and self.imputes):
            return features
        columns = [c for term in self.terms if not term.levelled for c in term.products(features, may_have_missing)]
        columns += [np.isnan(features.column(j)).astype(np.float32) for j in self.indicated]
        return Columns(columns, features.n_rows)

    def matrix(self, features: Columns) -> Matrix:
        """The compact matrix, for rows like the training ones: an unknown level has no dummy set."""
        return self._matrix(features, bool(self.factors.features.has_missing.any()))

    def _matrix(self, features: Columns, may_have_missing: bool) -> Matrix:
        at = [np.empty((features.n_rows, 0), np.int32)]
        values = []
        places = list[int]()
        for term in self._built_terms:
            if term.levelled and term.span:
                cells, is_set = term.cells(features)
                cells += len(places)
                at.append(cells)
                values += [np.multiply(is_set, product, dtype=float) for product in term.products(features)]
                places += term.span
        side_by_side = np.column_stack(values) if values else np.empty((features.n_rows, 0))
        dense = self._dense(features, may_have_missing)
        return Matrix(
            dense=dense,
            dense_places=self._dense_places,
            at=np.hstack(at),
            values=side_by_side,
            sparse_places=np.array(places, np.intp),
        )

    def _checked_rows(self, features: Columns) -> bool:
        """Whether new rows have missing values."""
        missing = rows_with_missing(self.factors, features, lambda row: row + 1)
        for coding in self.levels:
            coding.warn_of_unfitted(features, missing[:0] if self.imputes else missing)
        return len(missing) > 0

    def to_array(self, features: Columns) -> Floats:
        """The whole matrix of any rows, with each column contiguous."""
        array = self._matrix(features, self._checked_rows(features)).to_array()
        for term in self._built_terms:
            if not term.levelled:
                continue
            rows = np.flatnonzero(term.has_unknown(features))
            if len(rows):
                array[rows, term.span.start : term.span.stop] = term.effect(features.take(rows), np.eye(len(term.span)))
        return array

    def times(self, features: Columns, slopes: Floats) -> Floats:
        """The matrix of any rows times (columns, outputs) slopes, as (outputs, rows)."""
        if isinstance(features, SparseColumns) and self.takes_sparse:
            self._checked_rows(features)
            return np.asarray(sparse_model_matrix(self, features) @ slopes).T
        product = Matrix.of(self._dense(features, self._checked_rows(features))).times(slopes[self._dense_places])
        for term in self._built_terms:
            if term.levelled:
                product += term.effect(features, slopes[term.span.start : term.span.stop]).T
        return product

    def effects(self, features: Columns, slopes: Floats) -> Floats:
        """`times`, split into (terms, rows, outputs)."""
        has_missing = self._checked_rows(features)
        n_terms = len(self.factors.formula.terms)
        effects = np.zeros((n_terms, features.n_rows, slopes.shape[1]))
        if self._is_plain and n_terms == self.width and not (has_missing and self.imputes):
            for j, effect in enumerate(effects):
                np.multiply(features.column(j)[:, None], slopes[j], out=effect)
            return effects
        for index, term in enumerate(self.terms):
            effects[index] = term.effect(features, slopes[term.span.start : term.span.stop])
        for place, j in enumerate(self.indicated, self.width - len(self.indicated)):
            effects[self.sources[place]] += np.isnan(features.column(j))[:, None] * slopes[place]
        return effects

    def levels_like_new(self, feature: int, slopes: Floats) -> NDArray[np.bool_]:
        """Marks the levels of a feature that have, in every term, just the effect of an unknown level."""
        coding = next(coding for coding in self.levels if coding.feature == feature)
        is_alike = np.ones(coding.size + 1, np.bool_)
        for term in self.terms:
            for axis, (part, _) in enumerate(term.levelled):
                if part is coding:
                    table = np.moveaxis(term.table(slopes[term.span.start : term.span.stop]), axis, 0)
                    is_alike[:-1] &= (table[:-1] == table[-1]).reshape(coding.size, -1).all(axis=1)
        return is_alike[coding.lookup[:-1]]

    def with_new_levels_as_rare(self, features: Collection[int]) -> "Design":
        """`Levels.with_new_as_rare` for these features, in a design that imputes."""
        if not (features and self.imputes):
            return self
        codings = tuple(
            coding.with_new_as_rare() if isinstance(coding, Levels) and coding.feature in features else coding
            for coding in self.codings
        )
        return replace(self, codings=codings)

    def to_json(self) -> dict[str, Any]:
        codings: Any
        if isinstance(self.codings, PlainNumbers) and isinstance(self.factors.formula, EveryColumn):
            codings = {"means": self.plain_means if self.imputes else None}
        else:
            codings = [coding.to_json() for coding in self.codings]
        return {
            "codings": codings,
            "contrasts": self.contrasts,
            "imputes": self.imputes,
            "intercept": self.intercept,
        }

    @classmethod
    def from_json(cls, factors: Factors, saved: dict[str, Any]) -> "Design":
        """Rebuild the design of these factors, or raise ValueError."""
        return cls(
            factors=factors,
            codings=_saved_codings(factors, saved),
            contrasts=bool(saved["contrasts"]),
            imputes=bool(saved["imputes"]),
            intercept=bool(saved["intercept"]),
        ).checked()


def _saved_codings(factors: Factors, saved: dict[str, Any]) -> Sequence[Numbers | Levels]:
    if isinstance(saved["codings"], dict):
        means = np.asarray(saved["codings"]["means"], np.float64) if saved["imputes"] else None
        if not isinstance(factors.formula, EveryColumn) or not (means is None or means.shape == (len(factors.inputs),)):
            raise ValueError("the means do not fit the columns")
        return PlainNumbers(factors.features.columns, None if means is None else means.tolist())
    return tuple(
        Levels.from_json(span[0], factors.features[span[0]], coding)
        if "codes" in coding
        else Numbers.from_json(span, [factors.features[j] for j in span], coding)
        for span, coding in zip(factors.spans.values(), saved["codings"], strict=True)
    )


def _with_splines(factors: Factors, rows: PartitionedTraining, imputes: bool) -> dict[int, Numbers]:
    """The coding of each feature that is one number, and in no interaction."""
    interacting = {factor for term in factors.formula.terms if len(term) > 1 for factor in term}
    sample = rows.sample(_ROWS_FOR_KNOTS).features
    codings = []
    for factor, span in factors.spans.items():
        column = factors.features[span[0]]
        if len(span) == 1 and factor not in interacting and not column.has_levels:
            codings.append(Numbers.learn_splines(span[0], column, sample.column(span[0])))
    if imputes:
        means = column_means(rows, codings)
        codings = [replace(coding, means=own) for coding, own in zip(codings, means, strict=True)]
    return {coding.features[0]: coding for coding in codings}
