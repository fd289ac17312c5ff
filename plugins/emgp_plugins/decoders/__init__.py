"""From features or tokens to classes, pose or force."""
