"""The `Cluster` that `parallel.remote` hands to the other layers."""

from yanagi.distributed.connecting import connected
from yanagi.distributed.fitting import fit
from yanagi.distributed.jobs import executor, stream
from yanagi.distributed.mapping import predict, predict_proba, sample_of
from yanagi.distributed.reading import read_folder
from yanagi.distributed.shap import shap_values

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
