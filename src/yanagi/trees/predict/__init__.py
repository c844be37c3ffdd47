"""Ways to send rows through trees. All give the same bits; `predictor` picks the fastest for the job."""
