"""What a run shows, as typed decisions. `output` only words them."""
