"""What the routes share: middleware, dependencies, request bodies and schemas."""
