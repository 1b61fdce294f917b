"""Cross-validates the whole pipeline."""
