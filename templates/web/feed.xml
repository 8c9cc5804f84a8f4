{% set stamp, code = "%Y-%m-%dT%H:%M:%SZ", shelf|urlencode or "all" %}
<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ web }}/feed/{{ code }}</id>
  <title>{{ archive.name }}: {{ names.get(shelf, shelf) or "new papers" }}</title>
  <updated>{{ papers|map(attribute="changed")|max|default(now)|date(stamp) }}</updated>
  <author><name>{{ archive.name }}</name></author>
  <link rel="self" href="{{ web }}/feed/{{ code }}"/>
  <link href="{{ web }}/list/{{ code }}"/>
{% for paper in papers %}
  <entry>
    <id>{{ web }}/abs/{{ paper.id|urlencode }}</id>
    <link href="{{ web }}/abs/{{ paper.id|urlencode }}"/>
    <title>{{ untex(paper.title) }}{{ " (withdrawn)" if paper.withdrawal }}</title>
    <published>{{ paper.submitted|date(stamp) }}</published>
    <updated>{{ paper.changed|date(stamp) }}</updated>
  {% for author in paper.authors[:100] %}
    <author><name>{{ untex(author) }}</name></author>
  {% endfor %}
  {% for category in paper.categories %}
    <category term="{{ category }}"/>
  {% endfor %}
    <summary>{{ untex(paper.abstract) }}</summary>
  </entry>
{% endfor %}
</feed>
