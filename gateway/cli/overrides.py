"""Finds what would stop an operator's templates from rendering."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from jinja2 import Environment, TemplateSyntaxError, meta, nodes

from gateway.archive.papers import Paper
from gateway.config import Settings
from gateway.config.archive import Archive
from gateway.errors import OperatorError
from gateway.store.files import File
from gateway.templating import SHIPPED, Templates
from gateway.web import own_pages

_ALWAYS = {"paper", "files", "echo"}
_LOOP = {"index0", "revindex", "length", "cycle"}  # of Jinja's `loop`
_BUILT_IN = {*dir(str), *dir(dict), *dir(list), *dir(Paper), *_LOOP}


def _names(folder: Path) -> list[str]:
    """The files in a folder, without editors' backups and what is hidden, such as .git."""
    names = (path.relative_to(folder) for path in folder.rglob("*[!~]") if path.is_file())
    return sorted(name.as_posix() for name in names if "/." not in f"/{name.as_posix()}")


def _attributes(tree: nodes.Template) -> set[str]:
    return {node.attr for node in tree.find_all(nodes.Getattr)}


def check_overrides(settings: Settings) -> str:
    folder = settings.archive.templates
    if folder is None:
        return ""
    if not folder.is_dir():
        raise OperatorError(f"{folder} is no folder")
    templates = Templates(settings)
    faults = list(_faults(templates.environment, folder))
    if faults:
        raise OperatorError("\n  ".join(["", *faults]))
    own_pages.load(templates, folder)
    return f"{len(_names(folder))} in {folder}"


def _faults(environment: Environment, folder: Path) -> Iterator[str]:
    """A template may use the values and attributes that ours use, and all of a paper's."""
    ours = {
        name: environment.parse((SHIPPED / name).read_text("utf-8")) for name in _names(SHIPPED)
    }
    attributes = _BUILT_IN.union(
        Paper.__dataclass_fields__, File.__dataclass_fields__, Archive.model_fields
    )
    attributes = attributes.union(*map(_attributes, ours.values()))
    for name in _names(folder):
        path = folder / name
        if name in own_pages.LOGOS or name.startswith(own_pages.FOLDER):
            continue
        if name not in ours and not path.name.startswith("_"):  # as operators' own parts do
            known = [*ours, *own_pages.LOGOS, own_pages.EXAMPLE]
            near = get_close_matches(name, known, n=1, cutoff=0)[0]
            yield f"{path} overrides nothing; did you mean {near}?"
            continue
        try:
            source = path.read_text("utf-8-sig")
            environment.compile(source)
        except TemplateSyntaxError as error:
            yield f"{path}, line {error.lineno}: {error.message}"
            continue
        except UnicodeDecodeError:
            yield f"{path} is not UTF-8; save the file as UTF-8"
            continue
        if name not in ours:
            continue
        tree = environment.parse(source)
        unknown = meta.find_undeclared_variables(tree) - _values(ours, name) - _ALWAYS
        for word in sorted(unknown | (_attributes(tree) - attributes)):
            yield f"{path}: there is no value {word!r}"
        for other in filter(None, meta.find_referenced_templates(tree)):
            if other not in ours and not (folder / other).is_file():
                yield f"{path}: there is no template {other}"
        if "Subject:" in (SHIPPED / name).read_text("utf-8")[:400] and "Subject:" not in source:
            yield f'{path}: its first line must be "Subject: ..."'


def _values(ours: dict[str, nodes.Template], name: str) -> set[str]:
    """What one of our templates uses, with all that it includes or extends."""
    parts = filter(None, meta.find_referenced_templates(ours[name]))
    return meta.find_undeclared_variables(ours[name]).union(
        *(_values(ours, part) for part in parts)
    )
