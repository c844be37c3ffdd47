"""Least squares and ridge by a blocked QR: each partition gives a triangle, and triangles merge."""

import functools
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import Keys, codes_of_copies, copy_keys, screened_rows, shows_copies
from yanagi.arrays.model_matrix import Matrix
from yanagi.arrays.row_set import RowSet, joined
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import Floats, Indices
from yanagi.data.design.coding import ROWS_FOR_KNOTS, Levels
from yanagi.data.design.design import Design, column_means, incomplete_rows
from yanagi.data.formula.factors import Factors
from yanagi.data.training import Training
from yanagi.distributed.parts import Parts
from yanagi.distributed.schema_inference import telling_rows
from yanagi.distributed.training import Spread
from yanagi.linear import inference
from yanagi.linear.least_squares import LeastSquares, solve
from yanagi.linear.qr import Triangle, triangulate
from yanagi.linear.ridge_errors import squared_errors
from yanagi.linear.spectrum import Spectrum, spectrum_of
from yanagi.models.linear.least_squares import LinearRegression
from yanagi.models.linear.penalty_folds import dealt_folds, follows_time
from yanagi.models.linear.ridge import Ridge
from yanagi.models.linear.rows import gappy_factors, given_weights, warn_of_incomplete, with_given_weights, without_rows

Weigher = Callable[[Training], Floats]


def fit_least_squares(model: LinearRegression, table: Spread) -> None:
    parts = _complete(table)
    rows = parts.map(functools.partial(_showing_levels, table.factors)).reduce(joined)
    witnesses = Training(
        features=rows.features,
        n_levels=table.factors.features.n_levels,
        outcome=rows.outcome,
        weights=rows.weights,
        groups=rows.groups,
        weight_scale=table.weight_scale,
        source=table.header,
    )
    model._start(witnesses)
    design = model.design_
    triangle = parts.map(lambda part: triangulate(_augmented(design, part), given_weights(part))).reduce(_merged)
    log_weights = 0.0
    if given_weights(witnesses) is not None:
        log_weights = parts.map(lambda part: float(np.log(np.asarray(given_weights(part))).sum())).reduce(sum)
    fit = solve(triangle, design.intercept)
    model.n_rows_ = triangle.n_rows
    n_groups = table.n_groups
    if n_groups and parts is not table.parts:  # incomplete rows may have been all that a group had
        n_groups = len(parts.map(lambda part: np.unique(part.groups)).reduce(_all_distinct))
    model._finish(fit, log_weights, witnesses, n_groups)
    if model._kind == "clustered":
        clusters, sums = parts.map(functools.partial(_cluster_sums, design, fit)).reduce(_by_cluster)
        scores = sums @ fit.basis.inverse
        model._root = inference.root_of_clusters(scores.T @ scores, len(clusters), fit)
    elif model._kind != "classical":
        covariance = parts.map(functools.partial(_covariance, design, fit, model._kind)).reduce(sum)
        model._root = inference.root_of(covariance, fit)


def _all_distinct(pieces: list[NDArray[Any]]) -> NDArray[Any]:
    return np.unique(np.concatenate(pieces))


def _complete(table: Spread) -> Parts:
    """Without the rows that have a gap, and without the parts that then have no rows."""
    factors = table.factors

    def gaps_in(part: Training) -> tuple[int, list[str]]:
        incomplete = incomplete_rows(factors, part)
        return len(incomplete), gappy_factors(factors, part, incomplete)

    counts, labels = zip(*table.parts.map(gaps_in).gather(), strict=True)
    if not any(counts):
        return table.parts
    gappy = set().union(*labels)
    warn_of_incomplete([factor.label for factor in factors.spans if factor.label in gappy], sum(counts), table.n_rows)
    left = table.parts.only([k for k, count in enumerate(counts) if count < table.counts[k]])
    return left.map(lambda part: without_rows(part, incomplete_rows(factors, part)))


def _showing_levels(factors: Factors, part: Any) -> RowSet:
    levelled = [(column, j) for j, column in enumerate(factors.features) if column.has_levels]
    rows = [telling_rows(column.to_values(part.features.column(j))) for column, j in levelled]
    return RowSet.take(part.row_set, np.unique(np.concatenate([[0], *rows])))


def _augmented(design: Design, part: Training) -> Matrix:
    return design.matrix(part.features).with_column(part.outcome)


def _merged(triangles: list[Triangle]) -> Triangle:
    return functools.reduce(Triangle.merge, triangles)


def _residuals(design: Design, fit: LeastSquares, part: Training) -> tuple[Matrix, Floats]:
    matrix = design.matrix(part.features)
    return matrix, part.outcome - fit.coefficients[0] - matrix.times(fit.coefficients[1:, None])[0]


def _covariance(design: Design, fit: LeastSquares, kind: str, part: Training) -> Floats:
    root = inference.sandwich_root(fit, *_residuals(design, fit, part), given_weights(part), kind)
    return np.nan_to_num(root @ root.T)


def _cluster_sums(design: Design, fit: LeastSquares, part: Training) -> tuple[NDArray[Any], Floats]:
    """Each cluster's sum of weight times residual times row. A cluster may go on in other parts."""
    (matrix, factors) = _residuals(design, fit, part)
    weights = given_weights(part)
    groups = np.asarray(part.groups)
    factors = factors if weights is None else weights * factors
    clusters, codes = np.unique(groups, return_inverse=True)
    return clusters, matrix.sums_by_group(codes, factors, fit.basis.shift)[:, fit.basis.kept]


def _by_cluster(pieces: list[tuple[NDArray[Any], Floats]]) -> tuple[NDArray[Any], Floats]:
    clusters, values = map(np.concatenate, zip(*pieces, strict=True))
    order = np.argsort(clusters, kind="stable")
    distinct, starts = np.unique(clusters[order], return_index=True)
    return distinct, np.add.reduceat(values[order], starts)


def fit_ridge(model: Ridge, table: Spread) -> None:
    parts = table.parts if table.weight_scale == 1 else table.parts.map(with_given_weights)
    factors = table.factors
    parts.map(lambda part: len(incomplete_rows(factors, part))).gather()  # refuses infinities by their row
    sample = with_given_weights(table.sample(ROWS_FOR_KNOTS))
    with collected():  # of the sample's levels
        alphas = model._start(sample)[1]
    if follows_time(sample) and (alphas is None or len(alphas) > 1):
        raise YanagiError("On a Dask DataFrame, Ridge cannot choose alpha by time. Give alpha, or leave out time.")
    with_copies = _weigher_of_copies(table, parts)
    model.design_ = design = _from_all_rows(model.design_, parts, model.max_levels)
    model._check_penalised_width()
    decomposed = functools.partial(spectrum_of, intercept=design.intercept, standardize=model.standardize)
    spectrum = decomposed(parts.map(lambda part: triangulate(_augmented(design, part), part.weights)).reduce(_merged))

    def held_out_errors(alphas: Floats) -> Floats:
        folds = _folds_of_groups(model.folds, table.n_groups)
        if not folds:
            return _squared_errors(parts, design, spectrum, alphas, None, with_copies) / spectrum.total_weight
        by_fold = [parts.map(functools.partial(_fold_triangle, design, fold)).reduce(_merged) for fold in folds]
        spectra = (decomposed(_merged(by_fold[:k] + by_fold[k + 1 :])) for k in range(len(folds)))
        errors = [_squared_errors(parts, design, own, alphas, fold) for own, fold in zip(spectra, folds, strict=True)]
        return np.sum(errors, axis=0) / spectrum.total_weight

    model._finish(spectrum, alphas, held_out_errors, sample, with_copies(sample) if with_copies else None)


def _weigher_of_copies(table: Spread, parts: Parts) -> Weigher | None:
    """A function that gives `weights_with_copies` for some rows, wherever their copies lie."""
    if table.n_groups:
        return None
    screened = table.take(screened_rows(table.n_rows))
    columns = map(screened.features.column, range(screened.features.n_columns))
    if not shows_copies([screened.outcome, *columns], table.n_rows):
        return None
    pieces = parts.map(lambda part: (copy_keys(part.features, part.outcome), _weights_of(part))).gather()
    keys, weights = map(np.concatenate, zip(*pieces, strict=True))
    copies = codes_of_copies(keys)
    if copies is None:
        return None
    is_repeated = np.bincount(copies)[copies] > 1
    repeated, firsts = np.unique(keys[is_repeated], return_index=True)
    totals = np.bincount(copies, weights).astype(np.float64)
    return functools.partial(_with_copies, repeated, totals[copies[is_repeated][firsts]])


def _weights_of(part: Training) -> Floats:
    return np.ones(len(part.outcome)) if part.weights is None else part.weights


def _with_copies(repeated: Keys, totals: Floats, part: Training) -> Floats:
    keys = copy_keys(part.features, part.outcome)
    places = np.minimum(repeated.searchsorted(keys), len(repeated) - 1)
    return np.where(repeated[places] == keys, totals[places], _weights_of(part))


def _folds_of_groups(folds: Any, n_groups: int) -> list[Indices]:
    """Each fold's groups, or none for leave-one-out."""
    if folds is not None and not (isinstance(folds, Integral) and n_groups):
        raise YanagiError(
            "On a Dask DataFrame, Ridge takes folds only as a number beside groups. Leave folds out, and alpha is "
            "chosen by exact leave-one-out."
        )
    check_number("folds", folds, at_least=2, whole=True, also=(None,))
    codes = np.arange(n_groups, dtype=np.int32)
    a_row_each = Training(features=Columns([], n_groups), n_levels=np.arange(0), outcome=codes, groups=codes)
    return [held for _, held in dealt_folds(a_row_each, int(folds or 5))] if n_groups else []


def _of_groups(part: Training, groups: Indices) -> Training:
    return without_rows(part, np.flatnonzero(~np.isin(np.asarray(part.groups), groups)))


def _fold_triangle(design: Design, groups: Indices, part: Training) -> Triangle:
    held = _of_groups(part, groups)
    return triangulate(_augmented(design, held), held.weights)


def _squared_errors(
    parts: Parts, design: Design, spectrum: Spectrum, alphas: Floats, groups: Any, with_copies: Weigher | None = None
) -> Floats:
    """Of some groups' rows, or for None of every row as if it alone were left out."""

    def of_part(part: Training) -> Floats:
        held = part if groups is None else _of_groups(part, groups)
        leaving = with_copies(held) if with_copies else None
        return squared_errors(
            spectrum, _augmented(design, held), held.weights, alphas, leave_out=groups is None, with_copies=leaving
        )

    return np.asarray(parts.map(of_part).reduce(sum))


def _from_all_rows(design: Design, parts: Parts, most_levels: int) -> Design:
    """A design that was learned from a sample, with the levels' weights and the columns' means of the whole table."""
    codings = []
    tallies = parts.map(functools.partial(_tallies, design)).reduce(_pooled)
    for coding, (values, weights) in zip(design.codings, tallies, strict=True):
        if isinstance(coding, Levels):
            coding = Levels.learn(coding.feature, coding.column, np.arange(len(weights)), weights, most_levels)
        else:
            coding = replace(coding, means=tuple(values.tolist()))
        codings.append(coding)
    return replace(design, codings=tuple(codings)).checked()


def _tallies(design: Design, part: Training) -> list[tuple[Floats, Floats]]:
    """For each coding, its columns' means with the weight behind each, or just each level's weight."""
    weights = np.ones(len(part.outcome)) if part.weights is None else part.weights
    found = list[Any]()
    for coding in design.codings:
        if isinstance(coding, Levels):
            n = len(coding.column.levels)
            totals = np.bincount(np.fmin(part.features.column(coding.feature), n).astype(np.intp), weights, n + 1)
            found.append((np.zeros(n + 1), totals))
        else:
            columns = coding.columns(part.features, may_have_gaps=False)
            present = [weights.sum(where=~np.isnan(column)) for column in columns]
            found.append((np.array(column_means(Columns(columns), part.weights)), np.array(present)))
    return found


def _pooled(tallies: list[list[tuple[Floats, Floats]]]) -> list[tuple[Floats, Floats]]:
    pooled = []
    for of_coding in zip(*tallies, strict=True):
        means, weights = map(np.array, zip(*of_coding, strict=True))
        origin = np.take_along_axis(means, weights.argmax(axis=0)[None], 0)[0]  # so that a constant stays exact
        total = weights.sum(axis=0)
        pooled.append((origin + ((means - origin) * weights).sum(axis=0) / np.where(total, total, 1), total))
    return pooled
