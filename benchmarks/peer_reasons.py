"""`yanagi predict --reasons 3` with CatBoost and shap: `peer_reasons.py MODEL DATA OUT [--classes]`.

shap takes its threads from CatBoost, which uses every core that the process may.
"""

import sys

import catboost
import numpy as np
import pandas as pd
import shap

has_classes = "--classes" in sys.argv
model = (catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor)().load_model(sys.argv[1])
table = pd.read_csv(sys.argv[2])
predictors = table[model.feature_names_]
categories = predictors.columns[model.get_cat_feature_indices()]
predictors = predictors.assign(**{name: predictors[name].fillna("").astype(str) for name in categories})

rows = np.arange(len(table))
values = shap.TreeExplainer(model).shap_values(predictors, check_additivity=False)
if has_classes:
    chances = model.predict_proba(predictors)
    table["pred"] = model.classes_[chances.argmax(axis=1)]
    table["prob"] = chances.max(axis=1)
    values = values[rows, :, chances.argmax(axis=1)] if values.ndim == 3 else values
else:
    table["pred"] = model.predict(predictors)

cells = predictors.to_numpy()
names = predictors.columns.to_numpy()
for rank, leading in enumerate(np.argsort(-np.abs(values), axis=1)[:, :3].T, 1):
    parts = zip(names[leading], cells[rows, leading], values[rows, leading], strict=True)
    table[f"reason_{rank}"] = [f"{name} = {cell}: {value:+.3g}" for name, cell, value in parts]
table.to_csv(sys.argv[3], index=False)
