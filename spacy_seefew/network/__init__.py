"""Seed, expand and entail in PyTorch. Nothing here knows of spaCy."""
