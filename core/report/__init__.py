"""The printable brief."""
