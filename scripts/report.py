"""python scripts/report.py DIR. The same as `regretlab report`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from experiments.bootstrap import start

    start("report")
