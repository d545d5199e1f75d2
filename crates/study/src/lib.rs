//! Designed experiments and models of their response.
