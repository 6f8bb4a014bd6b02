class SeeFewError(ValueError):
    """A problem that the user can put right. The message shows how."""
