"""What is computed: scenarios, tests, the permutation engine and the running of a chunk."""
