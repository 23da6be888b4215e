"""Record paper 3's benchmark with its placebo, or one of its studies.

    python benchmarks/memory_record.py --data-dir DIR NAME ...

data/recorded/memory/plan.md says what each is and how long it takes. Each is written part by part,
so after a stop the same command goes on. What is already recorded is never measured again.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from memfront.core.errors import InputError, RunError
from memfront.core.profiles import Profile
from memfront.memory.studies import recording

RECORDED = Path(__file__).resolve().parents[1] / "data/recorded/memory"  # wherever the library is


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=recording.NAMES, help="Record these.")
    parser.add_argument("--data-dir", help="Read benchmarks from this folder, and not the hub.")
    parser.add_argument("--profile", default="full", help="Try the command out with smoke.")
    parser.add_argument("--out", type=Path, help="Write here, and not to data/recorded/memory.")
    given = parser.parse_args()
    profile = replace(Profile.from_environment(given.profile), data_dir=given.data_dir)
    if (profile.name != "full" or profile.models) and not given.out:
        parser.error("only the full profile on our own models belongs in the project; give --out")
    for name in given.names:
        words = ["python benchmarks/memory_record.py", name]
        words += ["--data-dir DIR"] if given.data_dir else []
        words += [f"--profile {profile.name} --out OUT"] if profile.name != "full" else []
        folder = given.out or RECORDED
        print(f"{name}: {recording.record(name, profile, folder, ' '.join(words))}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (InputError, RunError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
