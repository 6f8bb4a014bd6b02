from .scores import evaluate

__all__ = ["evaluate"]
