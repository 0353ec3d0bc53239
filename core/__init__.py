"""What knows no problem: models, deadlines, errors, tables and shared kernels."""

from .kernel_cache import provide_kernel_cache

provide_kernel_cache()
