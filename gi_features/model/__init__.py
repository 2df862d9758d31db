"""Recipes, training, the model file and prediction."""
