"""`python -m memfront.support.learned FOLDER`: record the long training runs."""

import sys
from pathlib import Path

from memfront.support.learned.comparison import record

if __name__ == "__main__":
    record(Path(sys.argv[1]))
