"""Takes many cases through execution and judging, and sums them up."""
