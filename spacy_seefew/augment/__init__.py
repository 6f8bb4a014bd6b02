"""New training sentences from the given ones."""
