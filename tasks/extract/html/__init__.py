"""HTML to text: parse once, read the facts, prune, find the main text, render."""
