"""Planning: the sample size, or the smallest effect, at which a test reaches its goal."""
