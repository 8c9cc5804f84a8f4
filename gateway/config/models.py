"""Settings of the download counts and the models."""

from pydantic import PositiveInt

from gateway.config.section import MB, Section, key
from gateway.config.values import Location, UrlPattern


class Usage(Section):
    """Counting and forecasting downloads."""

    title = "usage"
    forecast_days: PositiveInt = key(60, "A forecast is of the downloads in a paper's first days.")
    abstract_urls: list[UrlPattern] = key(
        ["/abs/{id}"], "Paths in imported access logs that show an abstract. * is any file name."
    )
    full_text_urls: list[UrlPattern] = key(
        ["/pdf/{id}", "/src/{id}", "/src/{id}/*", "/e-print/{id}", "/ps/{id}", "/html/{id}"],
        "Those that are downloads. {id} may end in a version and in .pdf.",
    )


class Learning(Section):
    """Refitting the models."""

    title = "learning"
    dask_scheduler: str | None = key(
        None, "Fit on this Dask cluster; needs the dask extra.", "tcp://127.0.0.1:8786"
    )
    memory_bytes: PositiveInt = key(12_000 * MB, "The address space that a job may take.")
    sentence_model: Location | None = key(
        None,
        "The folder of a sentence encoder; needs the vectors extra."
        " Unset: models/sentences in the data directory, if `gateway fetch-model` has made it.",
        "all-mpnet-base-v2",
    )


class Referee(Section):
    """The keyword referee, a parody of peer review."""

    title = "referee"
    enforce: bool = key(False, "Let it reject submissions.")
    keywords: Location | None = key(None, "Your own keyword file.", "keywords.txt")
