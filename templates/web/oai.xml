{% set stamp = "%Y-%m-%dT%H:%M:%SZ" %}
{% macro header(paper) %}
<header{{ ' status="deleted"'|safe if paper.state == "removed" or paper.key in left }}>
<identifier>{{ prefix }}{{ paper.id|urlencode }}</identifier>
<datestamp>{{ paper.changed|date(stamp) }}</datestamp>
{% for code in sets_of(paper) %}
<setSpec>{{ code }}</setSpec>
{% endfor %}
</header>
{% endmacro %}
<?xml version="1.0" encoding="utf-8"?>
<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="http://www.openarchives.org/OAI/2.0/ http://www.openarchives.org/OAI/2.0/OAI-PMH.xsd">
<responseDate>{{ now|date(stamp) }}</responseDate>
<request{{ given|xmlattr }}>{{ web }}/oai</request>
{% if error %}
<error code="{{ error }}">{{ {
  "badVerb": "Give one verb, such as verb=Identify.",
  "badArgument": "An argument is missing, repeated or unknown, or the dates are not both YYYY-MM-DD or both YYYY-MM-DDThh:mm:ssZ, the earlier first.",
  "badResumptionToken": "That token was not given out here.",
  "cannotDisseminateFormat": "The only metadataPrefix is oai_dc.",
  "idDoesNotExist": "There is no such record. An identifier is " ~ prefix ~ " and a paper's number.",
  "noRecordsMatch": "No record is in that set and span of time.",
}[error] }}</error>
{% else %}
<{{ given.verb }}>
{% if given.verb == "Identify" %}
<repositoryName>{{ archive.name }}</repositoryName>
<baseURL>{{ web }}/oai</baseURL>
<protocolVersion>2.0</protocolVersion>
<adminEmail>postmaster@{{ archive.domain }}</adminEmail>
<earliestDatestamp>{{ earliest|date(stamp) }}</earliestDatestamp>
<deletedRecord>persistent</deletedRecord>
<granularity>YYYY-MM-DDThh:mm:ssZ</granularity>
{% elif given.verb == "ListMetadataFormats" %}
<metadataFormat>
<metadataPrefix>oai_dc</metadataPrefix>
<schema>http://www.openarchives.org/OAI/2.0/oai_dc.xsd</schema>
<metadataNamespace>http://www.openarchives.org/OAI/2.0/oai_dc/</metadataNamespace>
</metadataFormat>
{% elif given.verb == "ListSets" %}
{% for code in sets %}
<set><setSpec>{{ spec(code) }}</setSpec><setName>{{ names.get(code, code) }}</setName></set>
{% endfor %}
{% else %}
{% for paper in papers %}
{% if given.verb == "ListIdentifiers" %}
{{ header(paper) -}}
{% else %}
<record>
{{ header(paper) -}}
{% if paper.state != "removed" and paper.key not in left %}
<metadata>
<oai_dc:dc xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/" xmlns:dc="http://purl.org/dc/elements/1.1/" xsi:schemaLocation="http://www.openarchives.org/OAI/2.0/oai_dc/ http://www.openarchives.org/OAI/2.0/oai_dc.xsd">
<dc:title>{{ untex(paper.title) }}</dc:title>
{% for author in paper.people %}
<dc:creator>{{ untex(author.inverted) }}</dc:creator>
{% endfor %}
{% for code in paper.categories %}
<dc:subject>{{ names.get(code, code) }}</dc:subject>
{% endfor %}
{% for subject in paper.keywords %}
<dc:subject>{{ untex(subject) }}</dc:subject>
{% endfor %}
{% for scheme, classes in [("MSC", paper.msc_class), ("ACM", paper.acm_class)] if classes %}
<dc:subject>{{ scheme }}: {{ classes }}</dc:subject>
{% endfor %}
<dc:description>{{ untex(paper.abstract) }}</dc:description>
{% if paper.funding %}
<dc:description>Funding: {{ untex(paper.funding) }}</dc:description>
{% endif %}
{% if paper.withdrawal %}
<dc:description>Withdrawn: {{ paper.withdrawal }}</dc:description>
{% elif paper.comments %}
<dc:description>Comments: {{ paper.comments }}</dc:description>
{% endif %}
{% for affiliation in paper.people|map(attribute="affiliation")|select|unique %}
<dc:contributor>{{ untex(affiliation) }}</dc:contributor>
{% endfor %}
<dc:date>{{ paper.submitted|date("%Y-%m-%d") }}</dc:date>
<dc:type>Text</dc:type>
<dc:identifier>{{ web }}/abs/{{ paper.id|urlencode }}</dc:identifier>
{% if paper.preprint_doi %}
<dc:identifier>https://doi.org/{{ paper.preprint_doi|urlencode }}</dc:identifier>
{% endif %}
{% if paper.journal_ref %}
<dc:relation>{{ paper.journal_ref }}</dc:relation>
{% endif %}
{% for doi in paper.doi.split() %}
<dc:relation>https://doi.org/{{ doi|urlencode }}</dc:relation>
{% endfor %}
{% for orcid in paper.people|map(attribute="orcid")|select|unique %}
<dc:relation>https://orcid.org/{{ orcid }}</dc:relation>
{% endfor %}
{% if paper.license %}
<dc:rights>{{ paper.license }}</dc:rights>
{% endif %}
</oai_dc:dc>
</metadata>
{% endif %}
</record>
{% endif %}
{% endfor %}
{% if given.verb != "GetRecord" and (token or "resumptionToken" in given) %}
<resumptionToken>{{ token }}</resumptionToken>
{% endif %}
{% endif %}
</{{ given.verb }}>
{% endif %}
</OAI-PMH>
