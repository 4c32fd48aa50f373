"""Plots and the HTML report."""

from modelist.report import plots as plots
