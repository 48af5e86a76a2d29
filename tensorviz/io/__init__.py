"""Files in."""

from tensorviz.io.loading import SUFFIXES, load
from tensorviz.io.points import load_points

__all__ = ["SUFFIXES", "load", "load_points"]
