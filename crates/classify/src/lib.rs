//! Phases and classes of jobs, by ART-2A.
