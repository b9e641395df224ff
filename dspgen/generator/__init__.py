"""The C generator."""
