"""The names in the `camera` column, which tell cameras apart wherever their photos came from."""

import hashlib

# Enough to tell a fleet's cameras apart, and too few to find a serial number again by trying them all.
_SERIAL_DIGITS = 4
# What cameras and services write when they have nothing to say.
_PLACEHOLDERS = ("none", "unknown", "n/a")


def camera_name(make: str = "", model: str = "", *, serial: str = "", owner: str = "") -> str:
    """Such as `GoPro HERO9 Black #3fa2` or `ann, Apple iPhone 13`; "" if nothing is known."""
    make, model, serial, owner = map(_tidied, (make, model, serial, owner))
    # Many models repeat their make, which may be longer: "NIKON CORPORATION" and "NIKON D90".
    if model.casefold().startswith(make.casefold().partition(" ")[0]):
        make = ""
    body = "#" + hashlib.sha256(serial.encode()).hexdigest()[:_SERIAL_DIGITS] if serial.strip("0") else ""
    device = " ".join(filter(None, (make, model, body)))
    return ", ".join(filter(None, (owner, device)))


def _tidied(text: str) -> str:
    words = "".join(letter if letter.isprintable() else " " for letter in text).split()
    tidy = " ".join(words)
    return "" if tidy.casefold() in _PLACEHOLDERS else tidy
