"""The built-in plugins, a subpackage for each topic."""
