"""Executors that are trained rather than written. Only `models` and `training` import torch.

Imports run one way: `comparison` → `training` → `models`, `lessons`.
"""
