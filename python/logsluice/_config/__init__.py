"""The connections file, format files and the environment."""
