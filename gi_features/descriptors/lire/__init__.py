"""The LIRE descriptors that Kvasir was published with, from our own specification."""
