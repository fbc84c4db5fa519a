"""python scripts/report.py DIR. The same as `regretlab report`."""

import sys

from experiments.cli import main

if __name__ == "__main__":
    main(["report", *sys.argv[1:]])
