"""The benchmark: tasks, suites, scores, the frontier and adjudication."""
