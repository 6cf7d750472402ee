"""SQL history files, in the layouts of the DebugTools agent."""
