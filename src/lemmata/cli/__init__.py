"""The command line, on Typer and Rich."""
