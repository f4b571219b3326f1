"""How every shipped weight is made. None of this is installed with the package."""
