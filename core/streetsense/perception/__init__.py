"""Votes, rating sets and the scorers that turn photos into scores."""
