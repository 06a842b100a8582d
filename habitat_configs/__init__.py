"""habitat-lab configurations: the one source of body, camera and action settings."""
