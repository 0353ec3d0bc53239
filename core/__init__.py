"""What knows no problem: models, deadlines, errors, tables and shared kernels."""
