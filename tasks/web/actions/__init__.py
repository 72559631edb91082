"""Links that would log their user out, or change something in that user's name."""
