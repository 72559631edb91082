"""An incremental, polite web crawler."""
