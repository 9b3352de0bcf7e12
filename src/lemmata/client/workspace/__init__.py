"""What the client does with the files of a workspace on this machine."""
