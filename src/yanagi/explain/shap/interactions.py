"""SHAP interaction values: each column's SHAP value, split into its own part and one for each other column."""

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_INTERACTION_VALUES, check_limit
from yanagi.explain.background import Background
from yanagi.explain.probes.offset import OffsetProbe
from yanagi.explain.probes.players import Players
from yanagi.explain.probes.probe import Attribution, Probe
from yanagi.explain.probes.structure import AverageProbe
from yanagi.explain.probes.tree import TreeProbe
from yanagi.models.family import family_of
from yanagi.tasks.scale import Scale
from yanagi.trees.explain.shap import path_interactions


def interaction_values(probe: Probe, scale: Scale, columns: Columns, background: Background) -> Attribution:
    """Its values are (rows, columns, columns, outputs). Only trees have them, and anything else is refused."""
    if background.given is not None:
        raise YanagiError("Interaction values are path-dependent, and take no background. Leave one of them out.")
    if not scale.is_linear_in(probe.link):
        raise YanagiError("Interaction values are exact only on the scale on which the trees add up. Leave out scale.")
    if isinstance(probe, AverageProbe):
        parts = [(weight, interaction_values(member, scale, columns, background)) for weight, member in probe.members]
        return Attribution.average(parts)
    if isinstance(probe, OffsetProbe):
        if len(probe.offset.sources) > 1:
            raise _refusal("the model's offset is made of several columns")
        found = _of_trees(probe.learned, columns)
        offsets = probe.offset(columns)[:, None]
        usual = probe.offset(background.rows(probe)).mean()
        for j in probe.offset.sources:
            found.values[:, j, j] += offsets - usual
        found = found._replace(base=found.base + usual)
    else:
        found = _of_trees(probe, columns)
    return Attribution(
        scale.of_parts(found.values, probe.link), scale(found.base, probe.link), found.method + probe.note
    )


def _refusal(reason: str) -> YanagiError:
    return YanagiError(
        f"interactions=True is for trees, but {reason}. h_statistic finds the interactions of any model."
    )


def _of_trees(probe: Probe, columns: Columns) -> Attribution:
    if not isinstance(probe, TreeProbe):
        raise _refusal(f"this is or holds {family_of(probe.model).name}{probe.note}")
    players = Players.of(probe.lineage, len(probe.model.factors_.features), columns.n_columns)
    if players is None:
        raise _refusal("one of the model's features is made of several columns")
    n_values = columns.n_rows * players.count**2 * probe.ensemble.n_outputs
    check_limit(n_values, MOST_INTERACTION_VALUES, "interaction values", "Explain fewer rows at a time.")
    values, base = path_interactions(
        probe.ensemble, probe.features(columns), players.of_part, players.count, probe.n_jobs
    )
    if players.sets:
        shares = players.by_column(np.eye(players.count)[:, :, None])[:, :, 0]
        values = np.einsum("rpqk,pi,qj->rijk", values, shares, shares, optimize=True)
    return Attribution(values, base, f"exact, path-dependent{players.note}")
