"""Simulators, and the Gymnasium environments over them."""
