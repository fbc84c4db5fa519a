# @package policy
rule: {_target_: bandits.exploration.satisficing.Satisficing}
aspiration: 0.65  # the reward that is good enough, in the rewards' own unit
initial_pulls: 10
