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
  {% for author in paper.people[:100] %}
    <author><name>{{ untex(author.name) }}</name>{% if author.orcid %}<uri>https://orcid.org/{{ author.orcid }}</uri>{% endif %}</author>
  {% endfor %}
  {% for category in paper.categories %}
    <category term="{{ category }}"/>
  {% endfor %}
  {% for keyword in paper.keywords %}
    <category term="{{ untex(keyword) }}" scheme="{{ web }}/search"/>
  {% endfor %}
  {% for doi in (paper.preprint_doi ~ " " ~ paper.doi).split() %}
    <link rel="related" href="https://doi.org/{{ doi|urlencode }}"/>
  {% endfor %}
    <summary>{{ "Withdrawn: %s " % paper.withdrawal if paper.withdrawal else "Version %d. " % paper.version if paper.version > 1 }}{{ untex(paper.abstract) }}</summary>
  </entry>
{% endfor %}
</feed>
