"""The loops behind kernels that depend on distance.

They work on a stack of blocks of points: one large block when exact, many small ones for Vecchia. A block is copied
into tiles of 8 rows, and a strip of 4 rows meets each tile in registers. Differences are taken directly, so that near
rows lose no digits. A symmetric matrix is its upper triangle.
"""

import math
from typing import Any

import numpy as np

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.exponential import exp_of_negative
from yanagi.jit.simd import aligned_zeros, store, vector_loader, where

_TILE = 8
_STRIP = 4
_TOUCHING = 1e-12  # the distance at which the exponential kernel's cusp is given no slope
_load = vector_loader(_TILE)


def covariances(left: Floats, right: Floats | None, scales: Floats, nu: float, variance: float) -> Floats:
    """Matérn's (RBF where `nu` is infinite) of (blocks, rows, columns) points times `scales`. Without `right`, each
    block is taken with itself."""
    first = _plain(left)
    second = first if right is None else _plain(right)
    tiles = _tiles_for(first)
    out = np.zeros((*first.shape[:2], second.shape[1]))
    others = tiles if right is None else _tiles_for(second)
    fill_covariance(
        left=first,
        right=second,
        symmetric=right is None,
        scales=scales,
        nu=nu,
        variance=variance,
        left_tiles=tiles,
        right_tiles=others,
        work=_work_for(others),
        out=out,
    )
    return out


def weighted_sums(
    points: Floats, scales: Floats, nu: float, weights: Floats, probes: Floats | None
) -> tuple[float, Floats]:
    """The sum of weights x correlations; and for each column of `probes` (by default the scaled points), that of
    weights x slopes x squared differences. A slope is -2 times the correlation's derivative in distance²."""
    points = _plain(points)
    tiles = _tiles_for(points)
    probed = points if probes is None else _plain(probes)
    others = tiles if probes is None else _tiles_for(probes)
    sums = np.zeros((probed.shape[2], _TILE))
    ones = np.ones(probed.shape[2])
    weights = _plain(weights)
    work = _work_for(tiles)
    total = pull_back(
        points=points,
        probes=probed,
        same=probes is None,
        scales=scales,
        probe_scales=ones,
        nu=nu,
        weights=weights,
        tiles=tiles,
        probe_tiles=others,
        work=work,
        sums=sums,
    )
    return total, sums.sum(1)


def _plain(array: Floats) -> Floats:
    return np.require(array, np.float64, ["C", "W"])


def _tiles_for(points: Floats) -> Floats:
    return aligned_zeros((-(-points.shape[1] // _TILE), points.shape[2] * _TILE), np.float64)


def _work_for(tiles: Floats) -> Floats:
    return aligned_zeros((2, _STRIP * _TILE * len(tiles)), np.float64)


@subroutine
def _lay_out(points: Floats, scales: Floats, tiles: Floats) -> None:
    for row in range(U(points.shape[0])):
        for k in range(U(points.shape[1])):
            tiles[row // U(_TILE), k * U(_TILE) + row % U(_TILE)] = points[row, k] * scales[k]


@subroutine(reorder=True, inline=True)
def _squared(difference: Any) -> Any:
    return difference * difference


@subroutine(reorder=True)
def _square_distances(left: Floats, right: Floats, strip: int, first_tile: int, work: Floats) -> None:
    """Of the rows from `strip` to each tile from `first_tile`, as four rows laid end to end in `work`."""
    own = left[strip // _TILE]
    lane = strip % _TILE
    width = (len(right) - first_tile) * _TILE
    zero = where(_load(right, 0) > 0.0, 0.0, 0.0)
    for tile in range(first_tile, len(right)):
        others = right[tile]
        a = zero
        b = zero
        c = zero
        d = zero
        for k in range(len(own) // _TILE):
            column = _load(others, k * _TILE)
            x = k * _TILE + lane
            a = a + _squared(column - own[U(x)])
            b = b + _squared(column - own[U(x + 1)])
            c = c + _squared(column - own[U(x + 2)])
            d = d + _squared(column - own[U(x + 3)])
        at = (tile - first_tile) * _TILE
        store(work, at, a)
        store(work, at + width, b)
        store(work, at + 2 * width, c)
        store(work, at + 3 * width, d)


@subroutine
def _correlate(value: Floats, slope: Floats, count: int, nu: float) -> None:
    """From squared distances in `value`. Short loops overlap better than one long one."""
    for j in range(U(count)):  # an overflowed distance must give 0, not NaN
        slope[j] = min(0.5 * value[j], 1e3) if nu > 2.5 else math.sqrt(min(2 * nu * value[j], 1e6))
    for j in range(U(count)):
        value[j] = exp_of_negative(-slope[j])
    if nu == 0.5:
        for j in range(U(count)):
            slope[j] = value[j] / slope[j] if slope[j] > _TOUCHING else 0.0
        return
    a = 0.0
    b = 0.0
    c = 1.0
    d = 0.0
    if nu == 2.5:
        a = 1.0
        b = 1 / 3
        c = 5 / 3
        d = 5 / 3
    elif nu < 2.5:
        a = 1.0
        c = 3.0
    for j in range(U(count)):
        t = slope[j]
        decay = value[j]
        value[j] = decay * (1 + t * (a + b * t))
        slope[j] = decay * (c + d * t)


@kernel
def fill_covariance(
    left: Floats,
    right: Floats,
    symmetric: bool,
    scales: Floats,
    nu: float,
    variance: float,
    left_tiles: Floats,
    right_tiles: Floats,
    work: Floats,
    out: Floats,
) -> None:
    """The loop of `covariances`. The tiles and `work` are scratch."""
    n_rows = left.shape[1]
    stop = right.shape[1]
    for block in range(len(left)):
        _lay_out(left[block], scales, left_tiles)
        if not symmetric:
            _lay_out(right[block], scales, right_tiles)
        for strip in range(0, n_rows, _STRIP):
            first_tile = strip // _TILE if symmetric else 0
            start = first_tile * _TILE
            width = (len(right_tiles) - first_tile) * _TILE
            _square_distances(left_tiles, right_tiles, strip, first_tile, work)
            _correlate(work[0], work[1], _STRIP * width, nu)
            for i in range(strip, min(strip + _STRIP, n_rows)):
                found = work[0]
                cells = out[block, i]
                shift = U((i - strip) * width - start)
                for j in range(U(start), U(stop)):
                    cells[j] = variance * found[shift + j]


@kernel(reorder=True)
def pull_back(
    points: Floats,
    probes: Floats,
    same: bool,
    scales: Floats,
    probe_scales: Floats,
    nu: float,
    weights: Floats,
    tiles: Floats,
    probe_tiles: Floats,
    work: Floats,
    sums: Floats,
) -> float:
    """The loop of `weighted_sums`. `weights` is zero below each diagonal; `sums` has a vector for each probe."""
    n_rows = points.shape[1]
    n_probes = probes.shape[2]
    total = 0.0
    forces = work[1]
    for block in range(len(points)):
        _lay_out(points[block], scales, tiles)
        if not same:
            _lay_out(probes[block], probe_scales, probe_tiles)
        for strip in range(0, n_rows, _STRIP):
            own = strip // _TILE
            lane = strip % _TILE
            start = own * _TILE
            width = (len(tiles) - own) * _TILE
            _square_distances(tiles, tiles, strip, own, work)
            _correlate(work[0], forces, _STRIP * width, nu)
            for i in range(strip, strip + _STRIP):
                stop = U(n_rows if i < n_rows else start)
                shift = U((i - strip) * width - start)
                for j in range(U(start), stop):
                    total += weights[block, i, j] * work[0, shift + j]
                    forces[shift + j] *= weights[block, i, j]
                for j in range(stop, U(start + width)):
                    forces[shift + j] = 0.0
            for tile in range(own, len(tiles)):
                at = (tile - own) * _TILE
                a = _load(forces, at)
                b = _load(forces, at + width)
                c = _load(forces, at + 2 * width)
                d = _load(forces, at + 3 * width)
                others = probe_tiles[tile]
                mine = probe_tiles[own]
                for k in range(n_probes):
                    column = _load(others, k * _TILE)
                    x = k * _TILE + lane
                    part = _load(sums, k * _TILE)
                    part = part + a * _squared(column - mine[U(x)]) + b * _squared(column - mine[U(x + 1)])
                    part = part + c * _squared(column - mine[U(x + 2)]) + d * _squared(column - mine[U(x + 3)])
                    store(sums, k * _TILE, part)
    return total
