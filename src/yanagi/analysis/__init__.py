"""The main job: from a table to a model that has been compared, tested and explained."""
