"""The serial agent and the boards it runs on."""
