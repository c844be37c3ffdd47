"""The closed table of what a model file may hold. Each class has `to_state()` and `from_state(state)`."""

KINDS = {
    "Blend": "yanagi.models.blend",
    "BoostingClassifier": "yanagi.models.boosting.estimators",
    "BoostingRegressor": "yanagi.models.boosting.estimators",
    "ForestClassifier": "yanagi.models.tree.forest",
    "ForestRegressor": "yanagi.models.tree.forest",
    "GaussianProcess": "yanagi.models.gp.gaussian_process",
    "LinearRegression": "yanagi.models.linear.least_squares",
    "LogisticRegression": "yanagi.models.linear.logistic",
    "Recipe": "yanagi.recipes.recipe",
    "Ridge": "yanagi.models.linear.ridge",
    "TreeClassifier": "yanagi.models.tree.decision_tree",
    "TreeRegressor": "yanagi.models.tree.decision_tree",
    "Workflow": "yanagi.recipes.workflow",
}
