defaults:
  - base/discrete
  - base/ridge
  - _self_

rule: {_target_: bandits.exploration.rules.Greedy}
initial_pulls: 10
