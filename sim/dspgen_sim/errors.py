"""The one exception that users are meant to see."""


class DspgenError(Exception):
    """Bad input or a missing tool. The message names the cause; the command line exits 2."""
