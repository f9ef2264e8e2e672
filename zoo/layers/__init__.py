"""Keras layers that keep preprocessing inside a model, so that it exports."""
