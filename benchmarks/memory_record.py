"""Record paper 3's further studies: shuffled labels, look-alike pairs, and a memory's worth.

    python benchmarks/memory_record.py --data-dir DIR [STUDY ...]

All three take about 90 minutes on one core, and the last needs the `lora` extra. Each is written
part by part, so after a stop the same command goes on. `memfront reproduce --profile full` computes
the same plans again.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from memfront.core import paths
from memfront.core.errors import InputError, RunError
from memfront.core.profiles import Profile
from memfront.memory.studies import recording


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ", ".join(recording.STUDIES)
    parser.add_argument("studies", nargs="*", help=f"Record some of {names}, and not all.")
    parser.add_argument("--data-dir", help="Read benchmarks from this folder, and not the hub.")
    parser.add_argument("--profile", default="full", help="Try the command out with smoke.")
    parser.add_argument("--out", type=Path, help="Write here, and not to data/recorded/memory.")
    given = parser.parse_args()
    if given.profile != "full" and not given.out:
        parser.error("only the full profile belongs in data/recorded/memory; give --out")
    profile = replace(Profile.from_environment(given.profile), data_dir=given.data_dir)
    plans = {name: recording.plan(name, profile) for name in given.studies or recording.STUDIES}
    for name, plan in plans.items():
        words = ["python benchmarks/memory_record.py", name]
        words += ["--data-dir DIR"] if plan.settings.data_dir else []
        words += [f"--profile {profile.name} --out OUT"] if profile.name != "full" else []
        folder = (given.out or paths.recorded("memory")) / name
        print(recording.record(plan, folder, " ".join(words)), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (InputError, RunError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
