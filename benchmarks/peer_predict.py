"""`yanagi predict` with pandas and XGBoost: `peer_predict.py MODEL DATA OUT [--alone]`.

XGBoost imports scikit-learn wherever that is installed. `--alone` runs as if it were not.
"""

import sys

if "--alone" in sys.argv:
    sys.modules["sklearn"] = None

import pandas as pd
import xgboost

model, table = xgboost.Booster(model_file=sys.argv[1]), pd.read_csv(sys.argv[2])
predictors = table[model.feature_names]
text = predictors.select_dtypes("str").columns
table["pred"] = model.inplace_predict(predictors.astype(dict.fromkeys(text, "category")))
table.to_csv(sys.argv[3], index=False)
