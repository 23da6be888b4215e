"""Rows to fit on and to judge by: from a user's file, a benchmark or a generator."""
