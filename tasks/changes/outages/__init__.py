"""Keep a site's last good pages while the site as a whole is down, parked or misconfigured."""
