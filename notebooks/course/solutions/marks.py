"""Write one table of marks, from a folder that holds what `otter run` wrote for each student."""

import argparse
import json
from pathlib import Path

import pandas as pd

from memfront.core import files


def scores(folder: Path) -> dict[str, float]:
    """One student's points, by exercise. There are none if the submission could not be marked."""
    path = folder / "results.json"
    checks = json.loads(path.read_text("utf-8"))["tests"] if path.exists() else []
    return {check["name"]: check["score"] for check in checks if check.get("max_score")}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("marks", type=Path, help="it has a folder for each student")
    parser.add_argument("table", type=Path, help="the CSV file to write")
    arguments = parser.parse_args()
    if not (students := sorted(path for path in arguments.marks.glob("*") if path.is_dir())):
        parser.error(f"{arguments.marks} holds no student's folder")
    rows = [{"student": student.name} | scores(student) for student in students]
    files.write_csv(arguments.table, pd.DataFrame(rows), "%g")
