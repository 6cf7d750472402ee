"""Ways of reading a source that several operations share."""
