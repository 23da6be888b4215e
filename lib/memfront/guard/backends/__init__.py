"""Where replies come from: a local model or a server."""
