"""The operations behind the tools and commands. Each returns plain data."""
