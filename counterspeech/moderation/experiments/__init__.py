"""Randomised experiments on whether replying works: design, enrolment and analysis."""
