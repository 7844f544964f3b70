"""Trainers for the classifiers and the adapters."""
