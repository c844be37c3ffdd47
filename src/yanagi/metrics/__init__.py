"""Measures of how good predictions are, on plain arrays."""

from yanagi.metrics.lookup import Metric, MetricLike, find_metric, find_metrics, metric

__all__ = ["Metric", "MetricLike", "find_metric", "find_metrics", "metric"]
