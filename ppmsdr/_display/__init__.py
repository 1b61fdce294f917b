"""Text and figures from plain arrays and labels. It knows no result class."""
