"""Find lines of two conditions, and ratios, that an additive card leaves unused."""
