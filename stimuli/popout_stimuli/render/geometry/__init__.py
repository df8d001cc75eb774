"""What an object is made of and where it points, for the files, the builders and the camera."""
