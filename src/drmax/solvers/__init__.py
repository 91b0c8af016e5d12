"""Ascent, certificates, rounding and local search."""
