"""A DebugTools Java agent as a target."""
