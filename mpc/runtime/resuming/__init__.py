"""`resume=`: keeping finished work in a folder, and going on from what both parties have."""
