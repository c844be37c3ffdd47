"""The closed table of what a model file may hold. Each class has `to_state()` and `from_state(state)`."""

KINDS = {
    "Blend": "yanagi.models.blend",
    "BoostingClassifier": "yanagi.models.boosting",
    "BoostingRegressor": "yanagi.models.boosting",
    "ForestClassifier": "yanagi.models.forest",
    "ForestRegressor": "yanagi.models.forest",
    "GaussianProcess": "yanagi.models.gaussian_process",
    "LinearRegression": "yanagi.models.linear",
    "LogisticRegression": "yanagi.models.logistic",
    "Recipe": "yanagi.workflow.recipe",
    "Ridge": "yanagi.models.ridge",
    "TreeClassifier": "yanagi.models.tree",
    "TreeRegressor": "yanagi.models.tree",
    "Workflow": "yanagi.workflow.workflow",
}
