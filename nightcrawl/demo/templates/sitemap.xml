<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for story in stories %}
<url><loc>{{ origin }}{{ story.path }}</loc><lastmod>{{ story.modified.isoformat() }}</lastmod></url>
{% endfor %}
</urlset>
