"""Working size, field of view, reflections, colour spaces and augmentation."""
