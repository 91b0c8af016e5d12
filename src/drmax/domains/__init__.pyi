from .base import Domain as Domain
from .box import Box as Box
from .budget import Budget as Budget
from .groups import Groups as Groups
from .oracle import Oracle as Oracle
from .polytope import Polytope as Polytope
from .region import Region as Region
