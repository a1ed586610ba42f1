"""What the formats that predict share about model trees."""

from gputree.linear.parts import Committee
from gputree.models.fitted import FittedModel


def committee_of(model: FittedModel, destination: str) -> Committee | None:
    """A model tree's trees and formulas; None for a regression tree."""
    committee: Committee | None = getattr(model, "committee", None)
    if committee and committee.neighbours:
        raise ValueError(
            f"{destination} cannot express n_neighbors={committee.neighbours.count}, which "
            "searches the training rows. Fit with n_neighbors=0 to export the model."
        )
    return committee
