"""What a controller needs besides the class."""
