<?xml version="1.0" encoding="utf-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% if number == 1 %}
<url><loc>{{ web }}/</loc></url>
{% endif %}
{% for id, day in days %}
<url><loc>{{ web }}/abs/{{ id|urlencode }}</loc><lastmod>{{ day }}</lastmod></url>
{% endfor %}
</urlset>
