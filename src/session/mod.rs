//! A position in a trace, the jobs that fill it, and the one place that applies an action.
