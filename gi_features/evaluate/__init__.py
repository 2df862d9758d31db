"""Audits, plots and HTML reports."""
