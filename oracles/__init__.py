"""Swarm optimisers as KerasTuner oracles."""
