"""The one adapter for foreign checkpoints: ETPNav's, DUET's and DD-PPO's."""
