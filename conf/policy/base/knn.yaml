# @package policy
reliability: {_target_: bandits.exploration.neighbours.NearestNeighbours}
k: 50
memory: 10000
epsilon: 1.0e-4
zeta: 0.008
