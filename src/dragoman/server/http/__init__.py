"""What the routes share: middleware, request bodies and schemas."""
