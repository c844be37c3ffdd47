"""One offline page about a tested model."""
