"""What a model knows of the analysis that made it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from yanagi import storage


@dataclass(frozen=True, kw_only=True)
class TestRecord:
    """How the model did on the test rows, when it was fitted without them."""

    n_rows: int
    scores: Mapping[str, float | None]
    baseline: Mapping[str, float | None]
    metric: str
    """The one by which it is checked later: the one that decided, unless that was a function."""
    std_error: float
    """Of that metric's score."""
    means: Mapping[str, Mapping[str, float]]
    """The fields of a `Mean` for `actual`, `predicted`, `bias` and any `coverage`."""
    predictions: list[Mapping[str, float]]
    """The same for the prediction, or for each class's probability."""

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "TestRecord":
        record = cls(**state)
        means = [*record.means.values(), *record.predictions]
        figures = [record.std_error, *(figure for mean in means for figure in mean.values())]
        storage.require(
            storage.checked_number(record.n_rows, 1, 2**62, True) > 0
            and record.metric in record.scores
            and all(isinstance(each, float | None) for each in [*record.scores.values(), *record.baseline.values()])
            and all(set(mean) == {"value", "spread", "n_rows"} and mean["n_rows"] > 0 for mean in means)
            and all(isinstance(figure, float) for figure in figures),
            "the test scores are not valid",
        )
        return record


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """A fit of the model by any other means forgets it."""

    arguments: Mapping[str, Any]
    """The choices that `analyze` was given, as plain values."""
    unsaved: list[str] = field(default_factory=list)
    """The choices that no file can hold, such as an array of weights."""
    call: str = ""
    """The call or the command, as a user would type it."""
    test: TestRecord | None = None
    truly_missing: Mapping[str, float] = field(default_factory=dict)
    """For each column whose rare levels the model was given as missing, the share that really was missing."""
    page: Mapping[str, str] = field(default_factory=dict)
    """The `language` and any `title` that the command gave its report."""

    @property
    def id(self) -> str | None:
        """The column that names the rows."""
        return self.arguments.get("id")

    def with_arguments(self, **settled: Any) -> "Provenance":
        """With these choices as they were understood, such as a column's exact name. None is no choice."""
        chosen = {name: value for name, value in settled.items() if value is not None}
        unsaved = [name for name in self.unsaved if name not in settled]
        return replace(self, arguments={**self.arguments, **chosen}, unsaved=unsaved)

    def to_state(self) -> dict[str, Any]:
        state = asdict(self)
        if not self.page:
            del state["page"]
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Provenance":
        arguments = dict(state["arguments"])
        names = [arguments.get(role) for role in ("id", "weights", "time")]
        storage.require(all(isinstance(name, str | None) for name in names), "a role is not a column's name")
        storage.require(
            all(isinstance(text, str) for text in [state["call"], *state["unsaved"]]), "the call is no text"
        )
        shares = {name: storage.checked_number(share, 0, 1, False) for name, share in state["truly_missing"].items()}
        test = None if state["test"] is None else TestRecord.from_state(state["test"])
        page = dict(state.get("page", {}))
        storage.require(
            all(name in ("language", "title") and isinstance(text, str) for name, text in page.items()),
            "the page's choices are not valid",
        )
        return cls(
            arguments=arguments,
            unsaved=list(state["unsaved"]),
            call=state["call"],
            test=test,
            truly_missing=shares,
            page=page,
        )
