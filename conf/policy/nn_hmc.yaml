# Needs an interval of actions.
defaults:
  - base/continuous
  - base/maxent_network
  - _self_

sampler: {_target_: bandits.exploration.samplers.HamiltonianMonteCarlo}
alpha: 0.02
step_size: 0.3
leapfrog_steps: 2
burn_in: 100
start: null   # null: the middle of the bounds
bounds: null  # null: the whole frame
scale: {_target_: bandits.models.scales.RewardScale}
scale_rewards: true  # map the lowest and highest rewards so far to 0 and 1
