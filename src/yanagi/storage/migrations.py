"""Brings the state in an older file up to today's format as it is read, so that `_from_state` knows only one format.

Objects are migrated from the inside out. So a state's arrays are arrays already, and a model within it, such as a
blend's member, is already a model. docs/model-file.md lists what each format changed.
"""

from typing import Any

State = dict[str, Any]

FORMAT_VERSION = 2


def migrated(kind: str, state: State, version: int) -> State:
    """The state of one object of this kind, from a file in format `version`, as today's format has it."""
    if version < 2:
        _format_1_to_2(kind, state)
    return state


def _format_1_to_2(kind: str, state: State) -> None:
    """Change `state` in place. A recipe has no `fitted`, and nor has an unfitted model in a workflow or a blend."""
    if "fitted" in state and kind == "LogisticRegression":
        state["fitted"] |= {"n_clusters": 0, "error_kind": "classical", "path": None}
    if "fitted" in state:
        _add_time_zones(state["factors"])
        state["summary"] = None
        state["outcome"]["task"] = "regression" if state["outcome"]["classes"] is None else "classification"
        _add_origins(state["factors"])
    if "fitted" in state and kind == "Workflow":
        _add_time_zones_to_fills(state["settings"]["recipe"], state["fitted"]["learned"])
    if kind in ("BoostingRegressor", "BoostingClassifier"):
        _reset_idle_settings(state["settings"])
        if "fitted" in state:
            state["fitted"]["derived"] = []


def _add_origins(factors: State) -> None:
    """Format 1 did not keep how the training file was spelled."""
    for schema in _schemas_in(factors):
        schema["origin"] = {"encoding": None, "spellings": []}


def _schemas_in(factors: State) -> list[State]:
    return [factors[key] for key in ("inputs", "features") if key in factors]


def _add_time_zones(factors: State) -> None:
    """Format 1 turned every time with a zone to UTC, and took the others to be in UTC already."""
    for schema in _schemas_in(factors):
        for column in schema["columns"]:
            column["time_zone"] = "UTC" if column["kind"] in ("date", "datetime") else None


def _add_time_zones_to_fills(recipe: Any, learned: list[Any]) -> None:
    for step, columns in zip(recipe.steps, learned, strict=True):
        if step.name == "impute":
            for fill, _ in columns.values():
                fill["time_zone"] = None


def _reset_idle_settings(settings: State) -> None:
    """Boosting ignored some settings that it now obeys or refuses. A refit must still stop, or not, as it did."""
    if settings["validation_fraction"] == 0.2:
        settings["validation_fraction"] = "auto"
    if settings["early_stopping"] is False:
        settings["early_stopping"] = "auto"
        if settings["n_estimators"] != "auto":
            settings["n_iter_no_change"] = "auto"
            settings["validation_fraction"] = "auto"
    for name, loss in (("quantile", "quantile"), ("huber_delta", "huber"), ("tweedie_power", "tweedie")):
        if name in settings and settings["loss"] != loss:
            settings[name] = "auto"
