# @package policy
defaults:
  - network
  - _self_

hidden: [50, 50]
init: glorot
action_input: true   # on an interval; with arms, each has its own output
cross_entropy: true  # for rewards of 0 or 1; others are fitted by squared error
adam_epsilon: 1.0e-7
batch_size: 64
train_steps: 200
refit_every: 20
warmup_steps: 200
