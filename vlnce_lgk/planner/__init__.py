"""The topological map and the planner network."""
