"""Images in models: the backbone, frozen encoders, their cache, training input and Grad-CAM."""
