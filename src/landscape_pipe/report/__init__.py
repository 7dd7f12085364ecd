"""Figures, tables and the HTML report, all made from the result stores alone."""
