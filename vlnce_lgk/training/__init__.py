"""Pretraining, fine-tuning and their recipes."""
