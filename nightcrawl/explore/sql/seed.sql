FROM seeds WHERE url = $url
