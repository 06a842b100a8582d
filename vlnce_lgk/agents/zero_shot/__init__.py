"""An agent that needs no training: it aligns an instruction's steps with what CLIP sees along the map."""
