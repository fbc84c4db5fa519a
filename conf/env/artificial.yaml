defaults:
  - override /paper@_global_.paper: satisficing

_target_: bandits.envs.artificial.Artificial
contexts: mixture
values: [0.1875, 0.375, 0.5625, 0.75]
group_size: 16
noise: 0.001
rewards: exact  # or bernoulli
