"""The controller, the teachers, the agents and the rollout loop."""
