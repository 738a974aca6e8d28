"""Measures how well each method tags and searches a collection."""

from regiontag.actions.evaluate.report import Evaluation
from regiontag.actions.evaluate.trials import Trial, evaluate

__all__ = ["Evaluation", "Trial", "evaluate"]
