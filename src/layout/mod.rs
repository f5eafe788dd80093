//! Graph in, positions and routes out.
