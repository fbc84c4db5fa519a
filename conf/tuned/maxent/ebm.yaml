# @package policy
standardize: false
warmup_range: [0.0, 5.0]
start_range: [0.0, 5.0]
