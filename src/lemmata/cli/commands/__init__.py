"""The commands, by subject. A function here is the command of the same name."""
