"""Each module here is a command: its `command` is a function, or a group of them."""
