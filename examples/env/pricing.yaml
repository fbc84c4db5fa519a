_target_: pricing.Pricing
low: 50
high: 200
softness: 12
