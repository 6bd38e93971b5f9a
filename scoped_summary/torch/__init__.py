"""A stand-in for `torch.utils.tensorboard`. It loads PyTorch only to draw a graph."""

from scoped_summary.torch.summary_writer import SummaryWriter

__all__ = ["SummaryWriter"]
