"""JAX with optax."""
