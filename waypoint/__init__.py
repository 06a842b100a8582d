"""Depth panorama and camera geometry in, candidate waypoints out."""
