"""A map for tests of what closures cut off."""

from tests.support.maps import Map

# A ring with three dead ends, a one-way loop through G and H, and an island.
DRAWING = """
    W-----A---B---E---F
          |   |
      K---D---C---G      P--Q--R---------S
              |   |
              I---H
"""
WAYS = dict.fromkeys(["WA", "AB", "BC", "CD", "DA", "BE", "EF", "DK", "PQ", "QR", "RS"], "")
WAYS |= dict.fromkeys(["CG", "GH", "HIC"], "oneway=yes")
TOWN = Map(DRAWING, WAYS)
