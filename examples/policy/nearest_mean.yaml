_target_: nearest_mean.NearestMean
epsilon: 0.05
k: 10
