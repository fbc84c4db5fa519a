# @package policy
defaults:
  - learner
  - _self_

_target_: bandits.policies.continuous.ContinuousPolicy
axis: {_target_: bandits.policies.continuous.IntervalAxis}
