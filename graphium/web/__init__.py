"""The HTTP that both servers share: the application, its middleware and its routes."""
