"""A pytest plugin: compiles each template once a run, not once for each test's archive."""

import pytest
from jinja2 import Environment


@pytest.fixture(autouse=True, scope="session")
def _templates_are_compiled_once():
    compile_anew, compiled = Environment.compile, {}

    def compile_once(environment, source, *names, **options):
        archive = environment.globals.get("archive")
        if archive is None or options or not isinstance(source, str):
            return compile_anew(environment, source, *names, **options)
        # Jinja applies filters to constants as it compiles, and ours depend on these settings.
        key = (source, names, archive.numbering, archive.timezone)
        if key not in compiled:
            compiled[key] = compile_anew(environment, source, *names)
        return compiled[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Environment, "compile", compile_once)
        yield
