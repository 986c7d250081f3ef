"""Encoders that embed text, photographs and sound with a pretrained transformer."""
