<?xml version="1.0" encoding="utf-8"?>
{% if not number %}
<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for part in range(1, count + 1) %}
<sitemap><loc>{{ web }}/sitemap{{ part }}.xml</loc></sitemap>
{% endfor %}
</sitemapindex>
{% else %}
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% if number == 1 %}
<url><loc>{{ web }}/</loc></url>
{% endif %}
{% for id, day in days %}
<url><loc>{{ web }}/abs/{{ id|urlencode }}</loc><lastmod>{{ day }}</lastmod></url>
{% endfor %}
</urlset>
{% endif %}
