"""What a worker of either server is made of, apart from HTTP."""
