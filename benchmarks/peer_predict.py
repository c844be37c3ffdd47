"""`yanagi predict` with XGBoost: `peer_predict.py MODEL DATA OUT [--polars] [--alone]`.

XGBoost imports scikit-learn wherever that is installed. `--alone` runs as if it were not.
"""

import sys

if "--alone" in sys.argv:
    sys.modules["sklearn"] = None

import xgboost

model = xgboost.Booster(model_file=sys.argv[1])
if "--polars" in sys.argv:
    import polars as pl

    table = pl.read_csv(sys.argv[2])
    predictors = table.select(model.feature_names).cast({pl.String: pl.Categorical}).to_pandas()
    table.with_columns(pred=model.inplace_predict(predictors)).write_csv(sys.argv[3])
else:
    import pandas as pd

    table = pd.read_csv(sys.argv[2])
    predictors = table[model.feature_names]
    text = predictors.select_dtypes(exclude="number").columns
    table["pred"] = model.inplace_predict(predictors.astype(dict.fromkeys(text, "category")))
    table.to_csv(sys.argv[3], index=False)
