"""`python -m memfront.support.learned FOLDER`: record the long training runs."""

import sys
from pathlib import Path

from memfront.support.learned.comparison import record
from memfront.support.learned.lessons import RECORDINGS

if __name__ == "__main__":
    for name in RECORDINGS:
        record(name, Path(sys.argv[1]))
