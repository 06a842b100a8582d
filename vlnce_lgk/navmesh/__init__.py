"""Habitat's navmesh files: reading, queries and baking."""
