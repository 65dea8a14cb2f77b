"""The default recipe. `settings` chooses the method; `training` trains the classifier."""
