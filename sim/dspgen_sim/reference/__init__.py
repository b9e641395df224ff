"""The float reference, one module a stage."""
