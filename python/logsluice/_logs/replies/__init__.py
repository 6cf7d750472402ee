"""Operations' results as text, for the MCP tools and the command line alike."""
