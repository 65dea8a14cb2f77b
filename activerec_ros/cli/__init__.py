"""The `activerec` command. Heavy imports wait until a subcommand runs."""
