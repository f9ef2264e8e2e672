"""Searches as KerasTuner oracles, and a tuner for them.

Only this folder uses KerasTuner's private members, for whose sake setup.cfg caps its version.
"""
