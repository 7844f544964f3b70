"""What the benchmarks and the tests share: scripted and tiny models, and a served app."""
