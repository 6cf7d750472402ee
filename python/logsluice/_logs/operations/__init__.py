"""One module for each thing that a user can ask. Each returns data, which `replies` words."""
