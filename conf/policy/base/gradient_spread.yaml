# @package policy
defaults:
  - discrete
  - network
  - _self_

model: {_target_: bandits.models.network.GradientSpread}
network: {_target_: bandits.models.network.RewardNetwork}
nu: 0.1
lam: 0.1
initial_pulls: 10
