"""The `emgp` command: it parses, calls the library and prints."""
