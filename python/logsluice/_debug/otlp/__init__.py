"""Applications that send OTLP as targets."""
