"""The local page that shows what a model makes of an image or a clip."""
