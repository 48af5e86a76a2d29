"""Files in."""

from tensorviz.io.loading import SUFFIXES, load

__all__ = ["SUFFIXES", "load"]
