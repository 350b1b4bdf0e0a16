"""Simulated scenes: rooms, talkers and noise, repeatable from a seed."""
