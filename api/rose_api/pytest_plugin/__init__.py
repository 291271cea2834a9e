"""The pytest plugin: one test for each question of a dataset."""
