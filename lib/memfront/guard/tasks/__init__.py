"""Where problems come from: benchmarks, generators and users' files."""
