//! What a site's jobs asked for and did, summed up.
