"""How well the reasons agree with those of thorough SHAP values: `python -m benchmarks.reasons MODEL DATA`.

Trees are held to their exact path-dependent values. Other models are held to Shapley values that are sampled against
the learned background of 100 rows, with 400 walks for each row.
"""

import sys
from unittest import mock

import numpy as np
import polars as pl

import yanagi as yg
from yanagi.explain.probes.network import NetworkProbe
from yanagi.explain.probes.probe import Probe
from yanagi.explain.probes.tree import TreeProbe
from yanagi.explain.reasons import effects
from yanagi.explain.shap import attribution


def thorough_effects(model, columns):
    """The same rescaling, with every shortcut of the reasons turned off."""

    def attribute(*arguments, n_repeats, seed):
        return attribution.attribute(*arguments, n_repeats=2, seed=seed)

    with (
        mock.patch.object(effects, "attribute", attribute),
        mock.patch.object(TreeProbe, "quick_shap", return_value=None),
        mock.patch.object(Probe, "quick_shap", return_value=None),
        mock.patch.object(NetworkProbe, "quick_shap", return_value=None),
        mock.patch.object(NetworkProbe, "exact_shap", return_value=None),
    ):
        return effects.effects_of(model, columns)


def agreement(quick, thorough):
    """The shares of rows with the same first reason and of the first three that are common, and the relative error."""
    ours, theirs = (np.argsort(-np.abs(sizes), axis=1)[:, :3] for sizes in (quick, thorough))
    return {
        "same first": (ours[:, 0] == theirs[:, 0]).mean(),
        "first is among three": (ours[:, :1] == theirs).any(axis=1).mean(),
        "three in common": (ours[:, :, None] == theirs[:, None]).any(axis=2).mean(),
        "error": np.abs(quick - thorough).sum() / np.abs(thorough).sum(),
    }


if __name__ == "__main__":
    model = yg.load(sys.argv[1])
    columns = model.encode(pl.read_csv(sys.argv[2], infer_schema_length=None).head(200))
    quick = effects.effects_of(model, columns)
    print(quick.method)
    for name, value in agreement(quick.sizes, thorough_effects(model, columns).sizes).items():
        print(f"{name}: {value:.0%}")
