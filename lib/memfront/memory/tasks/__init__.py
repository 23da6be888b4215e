"""Rows to fit on and to judge by: from a user's file, a benchmark or a generator."""

from memfront.memory.tasks.reading import read_examples as read_examples
