"""python run.py env=circle_dynamic policy=ebm. The same as `regretlab run`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    venv = Path(__file__).resolve().parent / ".venv"
    if not find_spec("hydra") or not find_spec("numba"):
        # `make setup` installs into .venv, which need not have been activated.
        if not venv.is_dir() or Path(sys.prefix).resolve() == venv.resolve():
            sys.exit("regretlab's dependencies are not installed. Run: make setup")
        python = str(venv / "bin" / "python")
        os.execv(python, [python, *sys.argv])

    from experiments.cli import main

    main(["run", *sys.argv[1:]])
