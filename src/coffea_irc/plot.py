"""One function per figure. Each draws on ``ax`` in the current style, returns it, and saves nothing."""

from coffea_irc.report.plot_probe import affected_jet, convergence, lund, rank_shifts
from coffea_irc.report.plot_study import density, limits, width
from coffea_irc.report.plot_tag import roc, scores

__all__ = ["affected_jet", "convergence", "density", "limits", "lund", "rank_shifts", "roc", "scores", "width"]
