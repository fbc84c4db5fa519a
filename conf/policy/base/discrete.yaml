# @package policy
defaults:
  - learner
  - _self_

_target_: bandits.policies.discrete.DiscretePolicy
axis: {_target_: bandits.models.scales.Axis}
initial_pulls: 0  # of each arm, while the model is already learning
scale: {_target_: bandits.models.scales.RewardScale}
scale_rewards: true  # map the lowest and highest rewards so far to 0 and 1
