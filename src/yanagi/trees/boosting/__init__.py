"""Second-order boosting on integer histograms: a grower that reaches shards of rows through messages."""
