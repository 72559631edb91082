"""One request: DNS, the address guard, TLS, proxies, and the exact bytes of the response."""
