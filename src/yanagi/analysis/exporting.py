"""`analyze(export=)`: only models that can be exported at a practical size may win, and the cost of that is told."""

from dataclasses import dataclass, field, replace

from yanagi.analysis.model_selection import ModelSelection
from yanagi.analysis.problem import Problem
from yanagi.core.errors import YanagiError
from yanagi.core.translation import Message
from yanagi.data.frames.origin import origin_of
from yanagi.export.refusal import NotExportableError
from yanagi.export.writing import Target
from yanagi.metrics.labels import in_a_sentence
from yanagi.models.base import Model
from yanagi.models.blend import Blend
from yanagi.models.estimator import clone
from yanagi.models.family import family_of
from yanagi.report.model_wording import candidate_name
from yanagi.report.wording import score as score_text
from yanagi.selection.resampling.resampled import mean_and_error

_MOST_SQL_BYTES = 3_000_000  # engines take seconds to plan more
_MOST_ONNX_BYTES = 100_000_000
_SHARE_OF_A_HARD_LIMIT = 0.6  # the fit to all rows may be larger than the one that was measured
_SQL_BYTES_A_TREE = 2_500
_MOST_SMALL_ROUNDS = 600
_FEWEST_BYTES_A_NODE = 10


@dataclass(eq=False)
class ExportGoal:
    target: Target
    _sizes: dict[str, float] = field(default_factory=dict)
    """In bytes. It is infinite for a model that the target cannot hold."""

    @property
    def _most_bytes(self) -> float:
        dialect = self.target.dialect
        if dialect is None:
            return _MOST_ONNX_BYTES
        return dialect.most_characters * _SHARE_OF_A_HARD_LIMIT if dialect.most_characters else _MOST_SQL_BYTES

    def with_lighter(self, models: dict[str, Model], problem: Problem) -> dict[str, Model]:
        """The default boosting model may be too long for SQL, or read free text. So it gets a plainer rival."""
        if not any(map(self._suits, models.values())):
            self.target.check(next(iter(models.values())))  # it says why, before anything is fitted
        lighter = {}
        for name, model in models.items():
            settings = model.get_params(deep=False)
            if settings.get("n_estimators") != "auto" or "derive" not in settings:
                continue
            if self.target.dialect:
                affordable = int(self._most_bytes / _SQL_BYTES_A_TREE / problem.outcome.task.n_outputs)
                n_rounds = max(min(affordable, _MOST_SMALL_ROUNDS), 1)
                lighter[f"small {name}"] = clone(model).set_params(
                    n_estimators=n_rounds, early_stopping=True, derive=True
                )
            elif any(origin_of(problem.data).open_text.values()):
                lighter[f"plain {name}"] = clone(model).set_params(derive=False)
        return models | lighter

    def choose(self, choosing: ModelSelection, n_trials: int) -> str:
        """Run the selection. All candidates are scored first, so that the cost is known."""
        choosing.compare(n_trials)
        n_notes = len(choosing.notes)
        unlimited = choosing.choose()
        best = _score(choosing, unlimited)
        del choosing.notes[n_notes:]
        left_out = self._narrow(choosing)
        if n_trials:
            choosing.tune(n_trials)
            left_out += self._narrow(choosing)
        chosen = choosing.choose()
        if self._size(choosing, chosen) > self._most_bytes:  # a blend, whose members each fit
            left_out += self._narrow(choosing)
            chosen = choosing.choose(blends=False)
        self._tell(choosing, left_out, unlimited, best, chosen)
        return chosen

    def _suits(self, model: Model) -> bool:
        try:
            self.target.check(model)
        except NotExportableError:
            return False
        return True

    def _size(self, choosing: ModelSelection, name: str) -> float:
        model = choosing.models[name]
        if name == "blend" and isinstance(model, Blend):
            return sum(self._size(choosing, member) for member in model.models or ())
        if name not in self._sizes:
            self._sizes[name] = (
                self._measured(choosing.fit(name, choosing.problem)) if self._suits(model) else float("inf")
            )
        return self._sizes[name]

    def _measured(self, model: Model) -> float:
        ensembles = [getattr(member, "ensemble_", None) for member in family_of(model).members]
        least = _FEWEST_BYTES_A_NODE * sum(each.nodes.feature.size for each in ensembles if each is not None)
        try:
            return least if least > self._most_bytes else len(self.target.content(model))
        except NotExportableError:
            return float("inf")

    def _narrow(self, choosing: ModelSelection) -> list[str]:
        """Take the others, and any blend, out of the comparison."""
        results = choosing.comparison.results
        names = [name for name in results if name not in ("baseline", "blend")]
        unable = [name for name in names if self._size(choosing, name) > self._most_bytes]
        if unable == names:
            raise YanagiError(
                f"None of the models ({', '.join(names)}) can be exported to {self.target.title} at a practical size. "
                "Leave the choice of model to yanagi (--model auto), or leave out free text."
            )
        kept = {name: result for name, result in results.items() if name not in (*unable, "blend")}
        choosing.comparison = replace(choosing.comparison, results=kept)
        return unable

    def _tell(self, choosing: ModelSelection, left_out: list[str], unlimited: str, best: float, chosen: str) -> None:
        target = self.target.title
        if left_out:
            choosing.notes.append(
                Message(
                    "Left out {names:and}, which cannot be exported to {target}, or not at a practical size.",
                    names=list(map(candidate_name, left_out)),
                    target=target,
                )
            )
        metric = choosing.comparison.scoring.leading
        score = _score(choosing, chosen)
        if metric.sign * (score - best) <= 0:
            choosing.notes.append(Message("Export to {target} cost no accuracy.", target=target))
            return
        choosing.notes.append(
            Message(
                "Export to {target} cost {share:.1%} of {metric}: {score} across the folds, where {best} had "
                "{best_score}.",
                target=target,
                share=abs(score - best) / (abs(best) or 1),
                metric=in_a_sentence(metric.name),
                score=score_text(metric.name, score),
                best=candidate_name(unlimited),
                best_score=score_text(metric.name, best),
            )
        )


def _score(choosing: ModelSelection, name: str) -> float:
    """As the leaderboard has it."""
    comparison = choosing.comparison
    return float(mean_and_error(comparison[name].scores[:, comparison.scoring.position()])[0])
