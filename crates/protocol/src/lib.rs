//! The messages between foretime's programs.
