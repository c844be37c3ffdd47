"""Each command's options and help. A command imports its work only when it runs, so that `--help` is instant."""
