"""Rules, reliabilities and samplers: how beliefs become actions."""
