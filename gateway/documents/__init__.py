"""Reading what authors send: PDF, TeX and bundles. No SQL, no mail."""
