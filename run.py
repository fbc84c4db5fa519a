"""python run.py env=circle_dynamic policy=ebm. The same as `regretlab run`."""

from experiments.bootstrap import start

if __name__ == "__main__":
    start("run")
