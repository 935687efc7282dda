"""Self-contained HTML reports."""

from .page import Page
from .plots import Series, bar_plot, line_plot

__all__ = ["Page", "Series", "bar_plot", "line_plot"]
