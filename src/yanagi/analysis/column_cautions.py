"""What the report says of the columns themselves: leaks, and a skewed outcome."""

from yanagi.analysis.giveaways import giveaways
from yanagi.analysis.goals.goal import Goal
from yanagi.analysis.problem import Problem
from yanagi.core.translation import Message
from yanagi.data.formula.expression import quoted
from yanagi.report.cautions import Caution


def about_the_columns(train: Problem, compared: Problem, goal: Goal, seed: int) -> list[str]:
    seen = compared.explored()
    said: list[str] = []
    outcome = train.outcome.label
    leaks = giveaways(seen, seed)
    if leaks:
        found = Message(
            "{name!r} gives the outcome away: alone, it predicts {outcome} almost perfectly. {others}A column that is "
            "not known when a prediction is needed is a leak, and then the scores will not hold.",
            name=leaks[0],
            outcome=train.outcome.name,
            others=Message("The same goes for {names:quoted}. ", names=leaks[1:]) if leaks[1:] else "",
        )
        said.append(Caution(reader=found, analyst=Message("If so, leave it out (--drop).")))
    if callable(goal.settings.get("loss")) and goal.metric is None:
        note = Message(
            "A loss of your own gives gradients but no score. To judge the model by it, give it as the metric."
        )
        said.append(Caution(analyst=note))
    if seen.skewed and train.truth.min() > 0 and goal.metrics(train.outcome) is None:
        note = Message(
            "{outcome!r} is skewed, so its largest values rule the errors. If relative errors matter more, use the "
            "formula 'log({quoted}) ~ .' instead.",
            outcome=outcome,
            quoted=quoted(outcome),
        )
        said.append(Caution(analyst=note))
    return said
