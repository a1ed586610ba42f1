"""Tools for tables of species by site, to go with multivariate regression trees."""

from gputree.ecology.discriminants import discriminant_species
from gputree.ecology.indicators import indicator_species
from gputree.ecology.transforms import hellinger

__all__ = ["discriminant_species", "hellinger", "indicator_species"]
