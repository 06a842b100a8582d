"""Every kind of furniture. Importing the modules that model them fills `KINDS`."""

from vlnce_lgk.houses.furniture import decor, fittings, seating, storage
from vlnce_lgk.houses.furniture.kinds import KINDS

__all__ = ["KINDS", "decor", "fittings", "seating", "storage"]
