"""Results by commit: trends, the changes in them, and the bisection that proves one."""
