"""Turns a schema into C. protocol/README.md describes the language."""
