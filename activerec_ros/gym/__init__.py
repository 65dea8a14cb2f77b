"""Active recognition as a Gymnasium environment. Importing this registers it."""

import gymnasium

from activerec_ros.gym.environments import ActiveRecognitionEnv, ActiveRecognitionVectorEnv
from activerec_ros.gym.scoring import score

__all__ = ["ActiveRecognitionEnv", "ActiveRecognitionVectorEnv", "score"]

gymnasium.register(
    "ActiveRecognition-v0",
    entry_point=f"{__name__}:ActiveRecognitionEnv",
    vector_entry_point=f"{__name__}:ActiveRecognitionVectorEnv",
)
