-- A bibliography's marks are deleted without reading it again.
CREATE INDEX wanted_marks_by_reference ON wanted_marks (citing, position);
