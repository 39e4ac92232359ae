"""One module per `hatstand` subcommand, imported only when it runs."""
