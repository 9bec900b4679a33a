"""The routes that both servers have."""
