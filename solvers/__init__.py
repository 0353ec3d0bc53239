"""solve(), the table of methods, the backends, and the methods built from the layers below."""
