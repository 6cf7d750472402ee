"""Recent logs and SQL of a running application, from a DebugTools agent or from OpenTelemetry."""
