"""Parts of logging in: forms, cookie files, login detection and the redaction of secrets."""
