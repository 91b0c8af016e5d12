from .base import Learner as Learner
from .base import Limits as Limits
from .converter import Converter as Converter
from .linearized import OMBQ as OMBQ
from .linearized import Linearized as Linearized
from .projected import OGA as OGA
from .projected import ProjectedAscent as ProjectedAscent
from .setting import Setting as Setting
