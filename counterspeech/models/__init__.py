"""Generators and classifiers, and the bundled weights."""
