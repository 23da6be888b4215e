"""From scores to tables, advice, plots and the page of a run."""
