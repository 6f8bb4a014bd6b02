"""Measurements of accuracy and speed, and the steps of `project.yml`. Not installed."""
