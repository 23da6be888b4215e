"""Settings for `pytest --nbval notebooks`, which runs them again and compares every output."""

from pathlib import Path

collect_ignore = ["course"]  # a worksheet is not meant to pass until it is filled in


def pytest_configure(config):
    option = config.option
    option.nbval_sanitize_with = option.nbval_sanitize_with or Path(__file__).with_name("nbval.cfg")
    option.nbval_current_env = not option.nbval_kernel_name
