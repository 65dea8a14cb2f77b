"""The verifier: teaches parts from their pictures, and checks new views against them. No torch."""
