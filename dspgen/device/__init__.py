"""Firmware: building it, running it and talking to it."""
