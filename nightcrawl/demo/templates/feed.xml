<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0">
<channel>
<title>{{ site.name }}</title>
<link>{{ origin }}/</link>
<description>The latest stories</description>
{% for story in stories %}
<item>
<title>{{ story.title }}</title>
<link>{{ origin }}{{ story.path }}</link>
<pubDate>{{ story.published | rfc822 }}</pubDate>
</item>
{% endfor %}
</channel>
</rss>
