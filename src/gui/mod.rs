//! The window. It draws a session and returns actions.
