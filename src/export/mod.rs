//! What a step looks like, and the file formats that it is saved in.
