"""glTF 2 and GLB.

trimesh would round colours to 8 bits, and drop instances, samplers, texture transforms and
unreadable textures without a word. Each of those is a wrong picture, so the format is read here.
"""
