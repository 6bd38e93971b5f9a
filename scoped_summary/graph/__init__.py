"""`ScopedSummary` and its kin: the model's side, which needs TensorFlow."""

try:
    import tensorflow as tf
except ImportError as error:
    raise ModuleNotFoundError(
        "ScopedSummary, its hook and the AdaNet names need TensorFlow: pip install tensorflow, or "
        f"tensorflow-cpu. ArraySummary, Writer and read work without it. ({error})",
        name="tensorflow",
    ) from error

__all__ = ["tf"]
