"""Neural networks in torch, which share one training loop."""
