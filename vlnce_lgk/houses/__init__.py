"""The generated benchmark: furnished houses, with graphs, routes and instructions for all four tasks.

Plans, furniture and meshes are Z-up, as the glb files are. `truth.House` and all that reads it use
Habitat's frame.
"""
