from .base import Learner as Learner
