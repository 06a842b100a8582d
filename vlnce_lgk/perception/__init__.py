"""CLIP views and regions, landmarks, knowledge and stored features."""
