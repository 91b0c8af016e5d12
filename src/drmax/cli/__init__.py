"""The `drmax` command. Modules here import the numerical code inside commands, so that `--help` is instant."""
