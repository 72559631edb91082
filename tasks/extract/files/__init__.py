"""The handlers for files: PDF, Office documents, Markdown and CSV. Each loads its own library."""
