defaults:
  - base/discrete
  - base/maxent_network
  - _self_

rule: {_target_: bandits.exploration.rules.Softmax}
alpha: 0.05
alpha_half_life: null  # anneals alpha: it is halved after this many rewards
