# @package policy
scale_rewards: false
initial_pulls: 10
