"""The part of a report that is particular to predicted classes."""
