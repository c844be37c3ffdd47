"""Measures of how good predictions are, on plain arrays."""

from yanagi.metrics.lookup import Metric, MetricLike, class_metric, metric, number_metric, several_metrics

__all__ = ["Metric", "MetricLike", "class_metric", "metric", "number_metric", "several_metrics"]
