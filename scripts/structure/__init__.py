"""Checks of the code's structure that no stock linter makes."""
