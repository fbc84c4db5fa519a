# @package policy
frame: [0.0, 6.0]
warmup_steps: 1000
warmup_range: [0.5, 5.5]
refit_every: 100
standardize: false
epochs: 10
batch_size: 2
alpha: 0.1
