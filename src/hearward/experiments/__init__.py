"""The experiments of the two papers: which networks they train, how they test them, and what they draw."""
