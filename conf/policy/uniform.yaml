_target_: bandits.policies.uniform.Uniform
