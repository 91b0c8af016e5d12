"""What is known of f, guarantees and how they compose, the linearizations and the cuts."""
