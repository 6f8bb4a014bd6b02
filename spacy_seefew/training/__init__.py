"""Fitting a pipeline: examples to batches, the optimizer and the loop."""
