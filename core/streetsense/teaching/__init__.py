"""Teaching a study what to look for: words, answers, the next photos to ask about, and a random check."""
