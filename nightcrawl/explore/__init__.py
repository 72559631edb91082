"""The queries behind the read-only commands, and the text that those commands print."""
