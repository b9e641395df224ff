"""Training the network of `learned`. Only this package needs PyTorch."""
