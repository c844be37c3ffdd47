"""The deep grower: one tree on one thread, for exact trees, forests and exact greedy boosting."""
