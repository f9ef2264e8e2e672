"""Cohorts: readers, catalog, splits and tf.data input."""
