"""Images in, stimuli out: the one image loader, the generators and the 3D renderer."""
