"""The `Cluster` that `native.remote` hands to the other layers."""

from yanagi.cluster.connecting import connected
from yanagi.cluster.fitting import fit
from yanagi.cluster.jobs import executor, stream
from yanagi.cluster.mapping import predict, predict_proba, sample_of
from yanagi.cluster.reading import read_folder
from yanagi.cluster.shap import shap_values

__all__ = [
    "connected",
    "executor",
    "fit",
    "predict",
    "predict_proba",
    "read_folder",
    "sample_of",
    "shap_values",
    "stream",
]
