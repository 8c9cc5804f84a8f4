"""The fitted models that commands use, loaded when first needed and again after a refit."""

from functools import cached_property

from gateway.config import Settings
from gateway.models.classifier import Classifier
from gateway.models.router import Router


class Models:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._classifier: Classifier | None = None

    @property
    def classifier(self) -> Classifier:
        if self._classifier is None or self._classifier.stale():
            settings = self._settings
            self._classifier = Classifier.load(settings.models_dir, settings.descriptions)
        return self._classifier

    def warm_up(self) -> bool:
        """Load everything now, not in someone's request. True if the classifier needs a refit."""
        return self.router is not None and self.classifier.damaged

    @cached_property
    def router(self) -> Router:
        return Router.load()
