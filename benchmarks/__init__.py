"""Speed and accuracy figures."""
