"""One compiled training loop, with its steps, losses and checkpoints."""
