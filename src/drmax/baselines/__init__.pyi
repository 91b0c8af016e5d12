from .barrier_leader import MultilinearLeader as MultilinearLeader
from .barrier_leader import SmoothingLeader as SmoothingLeader
from .expectation import Expectation as Expectation
from .meta_frank_wolfe import MetaFrankWolfe as MetaFrankWolfe
from .offline import METHODS as METHODS
from .recipes import ONLINE_METHODS as ONLINE_METHODS
