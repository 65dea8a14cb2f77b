"""Trains PPO to move the camera for a bundle's recognizer: python ppo.py STORE BUNDLE STEPS"""

import sys

import gymnasium
from stable_baselines3 import PPO

from activerec_ros.gym import score

task = {"store": sys.argv[1], "bundle": sys.argv[2]}
env = gymnasium.make("activerec_ros.gym:ActiveRecognition-v0", **task)
ppo = PPO("MultiInputPolicy", env, batch_size=256, learning_rate=1e-3, seed=0, device="cpu")
ppo.learn(int(sys.argv[3]))
print(score(lambda observations: ppo.predict(observations, deterministic=True)[0], **task))
