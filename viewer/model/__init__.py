"""The nouns: manifest, event, transcript, run, problem."""
