"""Shows what an agent did: the page, pictures of episodes, videos and figures."""
