"""The paper's automatic evaluation: metrics, runs and reports."""
