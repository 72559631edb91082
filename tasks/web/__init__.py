"""The web's vocabulary: URL identity, media types, charsets and reasons. It depends on nothing."""
