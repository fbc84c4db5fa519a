"""Write two small made-up files to try: plants.csv, a labelled table, and offers.csv, a log of decisions."""

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
rows = 4_000

height, light = rng.gamma(4, 10, rows).round(1), rng.choice(["sun", "shade"], rows)
kind = np.where(height + rng.normal(0, 4, rows) > 50, "tree", np.where(light == "sun", "grass", "fern"))
height[rng.random(rows) < 0.02] = np.nan
pd.DataFrame({"height": height, "light": light, "Class": kind}).to_csv("plants.csv", index=False)

age, shares = rng.integers(18, 80, rows), np.array([0.5, 0.3, 0.2])
item = rng.choice(3, rows, p=shares)
click = rng.random(rows) < np.where(item == np.digitize(age, [35, 55]), 0.5, 0.1)
log = {"age": age, "item_id": item, "click": click.astype(int), "propensity_score": shares[item]}
pd.DataFrame(log).to_csv("offers.csv", index=False)
