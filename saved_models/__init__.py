"""Pretrained presets: one folder each, data only."""
