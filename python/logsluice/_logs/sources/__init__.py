"""The places where logs are kept. `base` says what each must do; `choice` picks one."""
