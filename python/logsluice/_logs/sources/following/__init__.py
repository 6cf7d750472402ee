"""Ways of following a log as it is written. Each `Backend` picks one."""
