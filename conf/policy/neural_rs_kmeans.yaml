defaults:
  - base/discrete
  - base/network
  - base/satisficing
  - _self_

reliability: {_target_: bandits.exploration.centroids.Centroids}
centroids: null  # for each arm; null is twice the number of arms
decay: 0.99
epsilon: 1.0e-4
