"""The bit-accurate simulator, one module a stage."""
