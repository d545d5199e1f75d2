//! HTTP to the server, authenticated by munge.
