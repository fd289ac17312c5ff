"""The montage-agnostic encoder."""
