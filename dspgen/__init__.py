"""An air and bone microphone speech enhancer, from equations to verified firmware."""
