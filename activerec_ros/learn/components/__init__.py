"""Encoders, augmentation and disturbances that several recipes use."""
