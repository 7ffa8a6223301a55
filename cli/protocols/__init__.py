"""What hosts have in common: the contract that each meets, and the protocols that several speak."""
