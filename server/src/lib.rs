//! The server behind foretime serve.
