"""Jinja templates of the generated C library."""
